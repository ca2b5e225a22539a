import numpy as np
import pytest

import labeler


@pytest.mark.parametrize("gap", [float("nan"), None, ""])
@pytest.mark.parametrize("function", ["persistence", "select_kernel"])
def test_a_gap_among_string_labels_is_no_class(function, gap):
    points = np.arange(8.0).reshape(4, 2)
    with pytest.raises(labeler.InputError, match="missing labels"):
        getattr(labeler, function)(points, ["a", gap, "a", gap])
