import numpy as np
import pytest

from labeler.store import packing

RANDOM = np.random.default_rng(0)
HALVES = RANDOM.normal(size=(300, 7)).astype(np.float16)


@pytest.mark.parametrize(
    "array",
    [
        RANDOM.normal(size=(300, 7)),
        RANDOM.normal(size=(7, 300)).astype(np.float32).T,
        HALVES,
        HALVES.astype(np.float32),
        np.array([2.0**20, 2.0**-30, -0.0, np.inf, np.nan], np.float32),
        np.array([2**31 - 1, -(2**31), 0, 2**31 - 1], np.int32),
        np.arange(0, 9_000, 3),
        np.array(5),
        np.empty((0, 3)),
    ],
)
def test_every_bit_comes_back(array, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(packing, "_VALUES_AT_ONCE", 1_000)
        data = packing.packed({"one": array, "other": array})
    for back in packing.unpacked(data).values():
        assert (back.dtype, back.shape, back.tobytes()) == (
            array.dtype,
            array.shape,
            array.tobytes(),
        )


def test_rounded_floats_take_half_the_room():
    assert len(packing.packed({"a": HALVES.astype(np.float32)})) < 1.05 * HALVES.nbytes
