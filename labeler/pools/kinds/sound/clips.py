"""Decodes sound files, and encodes them afresh as MP3, which every browser plays."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from labeler.extras import missing_extra
from labeler.pools.kinds.base import Part, UnreadableError

RATE = 16_000
"""Samples a second, as clips are measured."""
MOST_SECONDS = 600
_MOST_CHANNELS, _HIGHEST_RATE = 16, 768_000

# FFmpeg also reads playlists, which name other files and addresses.
# Browsers record WebM, and speech corpora use SPHERE, both often under the name `.wav`.
_FORMATS = "wav,w64,flac,ogg,mp3,mov,aac,aiff,matroska,nistsphere"
_ONLY_SOUND = {"format_whitelist": _FORMATS, "protocol_whitelist": ""}
_MP3_RATES = (16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_BITS_PER_SAMPLE, _MOST_BITS_PER_CHANNEL = 3, 80_000
# A file may stop a little short of what it declares, since encoders pad and guess.
_LEAST_SHARE, _SLACK_SECONDS = 0.9, 0.25
_MOST_BAD_PACKETS = 10
_CANCELLING = 3
"""Channels cancel if their difference has so many times the energy of their sum."""
_NOT_SOUND = "not a WAV, FLAC, Ogg, MP3 or M4A file"


def _av() -> Any:
    try:
        import av
    except ImportError:
        raise missing_extra("sound", "Sound") from None
    return av


@contextmanager
def _opened(content: bytes) -> Iterator[Any]:
    """The file's first stream of sound."""
    av = _av()
    try:
        container = av.open(io.BytesIO(content), options=_ONLY_SOUND, metadata_errors="ignore")
    except (av.FFmpegError, OSError, ValueError):
        raise UnreadableError(f"damaged, or {_NOT_SOUND}") from None
    with container:
        if not container.streams.audio or not container.streams.audio[0].codec_context:
            raise UnreadableError(_NOT_SOUND)
        stream = container.streams.audio[0]
        if stream.channels > _MOST_CHANNELS or stream.rate > _HIGHEST_RATE:
            raise UnreadableError(
                f"more than the limit of {_MOST_CHANNELS} channels or {_HIGHEST_RATE:,} Hz"
            )
        try:
            yield stream
        except (av.FFmpegError, ValueError):
            raise UnreadableError("damaged or incomplete") from None


def _declared_seconds(stream: Any, content: bytes) -> float:
    """Zero where the file does not say. FFmpeg then guesses from its size, and can be far out."""
    name = stream.container.format.name
    if name == "aac" or (name == "mp3" and stream.start_time in (0, None)):
        return 0
    seconds = float((stream.duration or 0) * stream.time_base)
    if name == "wav" and content.startswith(b"RIFF"):
        # FFmpeg goes by the bytes that are there. A recorder that streams declares a huge size.
        size = int.from_bytes(content[4:8], "little")
        return seconds * max(1, size / len(content)) if size < 2**30 else seconds
    return seconds


def _decoded(stream: Any) -> Iterator[Any]:
    """An MP3 may have tags or padding among its frames, which players pass over."""
    spare = _MOST_BAD_PACKETS if stream.container.format.name == "mp3" else 0
    for packet in stream.container.demux(stream):
        try:
            yield from packet.decode()
        except _av().InvalidDataError:
            if (spare := spare - 1) < 0:
                raise


def _resampled(stream: Any, layout: str, rate: int) -> Iterator[Any]:
    """Files that were joined may change their rate or channels along the way."""
    av, resampler, form, seconds = _av(), None, None, 0.0
    for frame in _decoded(stream):
        if (seconds := seconds + frame.samples / frame.rate) > MOST_SECONDS + _SLACK_SECONDS:
            raise _too_long()
        if form != (form := (frame.format.name, frame.layout.name, frame.rate)):
            yield from resampler.resample(None) if resampler else ()
            resampler = av.AudioResampler("fltp", layout, rate)
        assert resampler is not None
        frame.pts = None
        yield from resampler.resample(frame)
    yield from resampler.resample(None) if resampler else ()


def _too_long() -> UnreadableError:
    return UnreadableError(f"longer than the limit of {MOST_SECONDS // 60} minutes")


def samples(content: bytes) -> np.ndarray:
    """The clip in one channel, at `RATE`."""
    with _opened(content) as stream:
        if float((stream.duration or 0) * stream.time_base) > 2 * MOST_SECONDS:
            raise _too_long()
        declared = _declared_seconds(stream, content)
        layout = "stereo" if stream.channels > 1 else "mono"
        pieces = [frame.to_ndarray() for frame in _resampled(stream, layout, RATE)]
    if not pieces:
        raise UnreadableError("empty")
    whole = np.concatenate(pieces, axis=1)
    is_cut = whole.shape[1] / RATE < _LEAST_SHARE * declared - _SLACK_SECONDS
    if is_cut or not np.isfinite(whole).all():
        raise UnreadableError("damaged or incomplete")
    return _mixed(*whole) if len(whole) == 2 else whole[0]


def _mixed(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """As FFmpeg mixes them, unless one is inverted, as by a miswired cable, and they cancel."""
    added, subtracted = (np.square(own, dtype=float).sum() for own in (left + right, left - right))
    return (left - right if _CANCELLING * added < subtracted else left + right) * 0.5**0.5


def as_mp3(content: bytes, peak: float) -> Part:
    """With none of the file's tags, since a title or a genre may give the class away.

    Samples stored as floats may have any `peak`, but an MP3's lie within ±1.
    """
    av, file = _av(), io.BytesIO()
    with _opened(content) as stream, av.open(file, "w", "mp3") as output:
        rate = next((rate for rate in _MP3_RATES if rate >= stream.rate), _MP3_RATES[-1])
        channels = min(stream.channels, 2)
        layout = "stereo" if channels == 2 else "mono"
        encoder = output.add_stream("libmp3lame", rate, layout=layout, format="fltp")
        # At a constant rate, browsers seek exactly.
        encoder.bit_rate = channels * min(_BITS_PER_SAMPLE * rate, _MOST_BITS_PER_CHANNEL)
        for frame in _resampled(stream, layout, rate):
            scaled = np.clip(frame.to_ndarray() / max(peak, 1), -1, 1)
            own = av.AudioFrame.from_ndarray(scaled, "fltp", layout)
            own.rate = rate
            output.mux(encoder.encode(own))
        output.mux(encoder.encode(None))
    return Part("audio/mpeg", file.getvalue())
