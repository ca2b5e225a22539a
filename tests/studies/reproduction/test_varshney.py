import json
import pickle

import pytest

from labeler.studies.reproduction import varshney


@pytest.mark.slow
def test_the_report_sets_our_scales_beside_the_printed_ones(data, tmp_path):
    tasks = pickle.loads(pickle.dumps(varshney.tasks(data, trials=1)))
    results = json.loads(json.dumps({key: task() for key, task in tasks.items()}))
    text = varshney.section(results, tmp_path)
    assert "| Haberman | 7.141 | 7.197 |" in text
    assert "| ESL mixture | 0.602 | 0.4292 |" in text
    assert "degree for the circle is 2;" in text
    assert sum(f"({path.name})" in text for path in tmp_path.glob("*.png")) == 4
