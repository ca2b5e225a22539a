"""Sounds: each is stored as a clip that browsers play, with a picture of its waveform."""

import os
from collections.abc import Iterator, Sequence
from hashlib import blake2b

import numpy as np
from PIL import Image

from labeler.pools.features.encoders import models
from labeler.pools.features.featurizer import Choice
from labeler.pools.items import Items
from labeler.pools.kinds.base import (
    SCREEN,
    THUMBNAIL,
    Details,
    Examined,
    FileKind,
    ItemFile,
    Media,
    Part,
)
from labeler.pools.kinds.pictures.images import encoded
from labeler.pools.kinds.sound import clips, features
from labeler.pools.options import ReadOptions
from labeler.progress import Progress

SPECTRA, CLIP = "spectra", "clip"
_WAVEFORMS = {SCREEN: (1200, 240), THUMBNAIL: (160, 96)}
_INK = 100, 130, 200  # It shows on a light page and on a dark one.
_BY_SPECTRA = "sounds are compared by their spectra, which takes more answers"


class Sounds(FileKind):
    name, noun, layout = "sound", "sound", "picture"
    suffixes = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".aif", ".aiff")
    most_bytes = 200 * 2**20
    featurizers = {SPECTRA: features.SpectrumFeatures(), "whisper": features.WhisperFeatures()}
    without_model = SPECTRA
    measured_part = CLIP
    exported_part = CLIP, "Audio"

    def examine(self, file: ItemFile) -> list[Examined]:
        clip = clips.samples(file.content)
        sketch = blake2b(clip.tobytes(), digest_size=16).digest()
        return [Examined(sketch, details={"seconds": round(len(clip) / clips.RATE, 2)})]

    def parts(self, media: Media, thumbnails_only: bool) -> Iterator[dict[str, Part]]:
        def of_file(file: ItemFile) -> dict[str, Part]:
            clip = clips.samples(file.content)
            drawn = {name: _waveform(clip, *size) for name, size in _WAVEFORMS.items()}
            if thumbnails_only:
                return drawn
            return drawn | {CLIP: clips.as_mp3(file.content, float(np.abs(clip).max()))}

        return media.each(of_file)

    def part_names(self, details: Details) -> Sequence[str]:
        return CLIP, *_WAVEFORMS

    def contents(self, media: Media) -> Iterator[bytes]:
        """Files that differ only in their tags are copies."""
        assert media.sketches is not None
        return map(np.ndarray.tobytes, media.sketches)

    def choose(self, items: Items, options: ReadOptions, progress: Progress, fetch: bool) -> Choice:
        name = options.model or os.environ.get(features.SETTING) or features.MODEL
        if name == SPECTRA:
            return Choice((SPECTRA,))
        try:
            return Choice(("whisper",), features.find_model(name, progress, fetch))
        except models.UnavailableError:
            if options.model:
                raise
            return Choice((SPECTRA,), note=models.not_fetched(name, fetch, _BY_SPECTRA))


def _waveform(clip: np.ndarray, width: int, height: int) -> Part:
    """Each column is as high as its loudest sample, and the loudest of all fills the picture."""
    peaks = np.maximum.reduceat(np.abs(clip), np.arange(width) * len(clip) // width)
    reach = np.maximum(peaks / max(peaks.max(), 1e-4) * 0.47 * height, 1)
    is_drawn = np.abs(np.arange(height) + 0.5 - height / 2)[:, None] < reach
    picture = Image.fromarray(is_drawn.astype(np.uint8))
    picture.putpalette([*_INK, 0, *_INK, 255], "RGBA")
    return encoded(picture, "png")


KIND = Sounds()
