"""A clip's mel spectrogram, as Whisper takes it, and features that need no model."""

from functools import cache

import numpy as np

from labeler.pools.kinds.sound.clips import RATE

BANDS = 80
FRAMES_A_SECOND = 100
_WINDOW, _HOP = 400, RATE // FRAMES_A_SECOND
_WINDOW_SECONDS, _MOST_WINDOWS = 10, 6
_AUDIBLE_BELS = 4
_BEAT_HERTZ = 100 / 2 ** np.arange(7.0, 1, -1)
"""The bounds between rhythms, in octaves from 0.8 to 25 beats a second."""


@cache
def _mel_filters() -> np.ndarray:
    """Slaney's: (BANDS, frequencies), linear up to 1 kHz and logarithmic above, of equal areas."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_WINDOW, 1 / RATE)
    triangles = [np.interp(hertz, edges[at : at + 3], [0, 1, 0]) for at in range(BANDS)]
    return (np.array(triangles) * (2 / (edges[2:] - edges[:-2]))[:, None]).astype(np.float32)


def log_mel(clip: np.ndarray) -> np.ndarray:
    """(BANDS, frames), in bels, down to 80 dB below the loudest."""
    padded = np.pad(clip, _WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_HOP][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW + 1)[:-1].astype(np.float32))) ** 2
    bels = np.log10(np.maximum(_mel_filters() @ power.T, 1e-10))
    return np.maximum(bels, bels.max() - 8)


def loudest_windows(clip: np.ndarray) -> list[np.ndarray]:
    """Spectrograms of the whole clip at a usual level, or of a long clip's loudest parts."""
    level = clip * np.float32(0.5 / max(np.abs(clip).max(), 1e-4))
    level = np.pad(level, (0, max(0, RATE // 4 - len(level))))
    windows = np.array_split(level, -(-len(level) // (_WINDOW_SECONDS * RATE)))
    loudest = np.argsort([-np.square(window).sum() for window in windows], kind="stable")
    return [log_mel(windows[at]) for at in sorted(loudest[:_MOST_WINDOWS])]


def _loudness(bels: np.ndarray) -> np.ndarray:
    """Of each frame, in bels below the loudest."""
    each = np.log10((10**bels).sum(axis=0))
    return each - each.max()


def audibility(bels: np.ndarray) -> np.ndarray:
    """Weights of the frames, with a sum of 1. A bark is a bark, however long the silence after."""
    weights = np.clip(1 + _loudness(bels) / _AUDIBLE_BELS, 0, 1) ** 2
    return weights / weights.sum()


def figures(clip: np.ndarray) -> np.ndarray:
    """MFCCs' means and deviations, how fast each band's level beats, and MFCCs along the clip."""
    from scipy.fft import dct

    bels = np.hstack(loudest_windows(clip))
    weights, power = audibility(bels), 10 ** (0.7 * _loudness(bels))
    bels = np.maximum(bels, bels.max() - 6)
    mfccs = dct(bels, axis=0, norm="ortho")[:20]

    def deviations(rows: np.ndarray) -> np.ndarray:
        return np.log(np.sqrt((rows - (rows @ weights)[:, None]) ** 2 @ weights) + 0.01)

    bands = bels.reshape(8, -1, bels.shape[1]).mean(axis=1)
    size = max(1024, bands.shape[1])
    beats = np.abs(np.fft.rfft(bands - bands.mean(axis=1, keepdims=True), size)) ** 2
    octaves = np.split(beats, (_BEAT_HERTZ * size / FRAMES_A_SECOND).astype(int), axis=1)
    rhythm = [np.log(octave.mean(axis=1) / bands.shape[1] + 0.001) for octave in octaves]

    # Time goes by the share of the energy that has passed, so that a word's pace does not matter.
    passed = np.cumsum(power) / power.sum()
    near = power * np.exp(-(((passed - np.linspace(0.1, 0.9, 4)[:, None]) / 0.15) ** 2)) + 1e-12
    course = mfccs[1:11] @ near.T / near.sum(axis=1)
    course -= course.mean(axis=1, keepdims=True)
    changes = deviations(np.gradient(mfccs, axis=1))
    return np.concatenate([mfccs @ weights, deviations(mfccs), changes, *rhythm, course.ravel()])
