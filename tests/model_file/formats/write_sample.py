"""Adds the samples for the model file's present version. Those of earlier ones are never rewritten.

Run `LABELER_TEXT_MODEL=words python -m tests.model_file.formats.write_sample`.
"""

import json
import tempfile
from pathlib import Path

from labeler.model_file.archive import VERSION
from tests.model_file.samples import CASES, encoder_in, learnt, learnt_tags, tagged, texts

if __name__ == "__main__":
    folder = tempfile.TemporaryDirectory()
    options = {"encoded": {"model": encoder_in(Path(folder.name, "tiny"))}}
    for name, make in (CASES | {"encoded": texts, "tags": tagged}).items():
        items, labels = make(80)
        learn = learnt_tags if name == "tags" else learnt
        model = learn(items[:70], labels[:70], answers=30, **options.get(name, {}))
        path = Path(__file__).with_name(f"{VERSION}-{name}.labeler")
        assert not path.exists()
        model.save(path)
        new = items[70:] if isinstance(items, list) else items[70:].tolist()
        expected = {"items": new, "probabilities": model.predict_proba(new).round(5).tolist()}
        path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
