import io
import sys
import zipfile

import av
import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile

import labeler
from labeler.errors import InputError
from labeler.pools.features.encoders import models
from labeler.pools.kinds.sound import clips, features, spectra, whisper
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_more
from labeler.progress import silent
from tests.pools.features.tiny_models import needs_embed, sound_model
from tests.pools.files import noted, parts, zipped
from tests.pools.kinds.samples import tone, wav

CODECS = {
    "wav": ("wav", "pcm_s24le"),
    "flac": ("flac", "flac"),
    "ogg": ("ogg", "libopus"),
    "mp3": ("mp3", "libmp3lame"),
    "m4a": ("ipod", "aac"),
}


def encoded(suffix, seconds=2):
    """440 Hz in stereo at 48 kHz, with a tag that gives its class away."""
    form, codec = CODECS[suffix]
    wave = np.sin(2 * np.pi * 440 * np.arange(48_000 * seconds) / 48_000).astype(np.float32) / 2
    frame = av.AudioFrame.from_ndarray(np.stack([wave, wave]), "fltp", "stereo")
    frame.rate = 48_000
    with av.open(file := io.BytesIO(), "w", form) as output:
        output.metadata["title"] = "a secret dog"
        stream = output.add_stream(codec, 48_000)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def pitch(clip):
    return np.abs(np.fft.rfft(clip)).argmax() * clips.RATE / len(clip)


def test_each_format_is_read_and_stored_as_mp3_without_its_tags(read):
    pool = read(zipped({f"a.{suffix}": encoded(suffix) for suffix in CODECS}), "s.zip")
    assert (pool.kind, len(pool)) == ("sound", 5)
    assert [own["seconds"] for own in pool.media.details] == pytest.approx([2] * 5, abs=0.05)
    for clip in parts(pool, "clip"):
        with av.open(io.BytesIO(clip)) as opened:
            stream = opened.streams.audio[0]
            assert (opened.format.name, stream.rate, stream.channels) == ("mp3", 48_000, 2)
        assert pitch(clips.samples(clip)) == pytest.approx(440, abs=2)
        assert b"secret" not in clip


def test_the_waveform_shows_where_the_sound_is(read):
    late = wav(np.concatenate([np.zeros(8000), tone(440, 0.5)]))
    pool = read(zipped({"late.wav": late, "silent.wav": wav(np.zeros(3))}), "s.zip")
    drawn = np.asarray(Image.open(io.BytesIO(parts(pool, "screen")[0])).convert("RGBA"))[..., 3] > 0
    assert drawn[:, :590].mean() < 0.02 and drawn[:, 610:].mean() > 0.5
    assert np.isfinite(pool.features).all()


def test_what_cannot_be_read_is_named_with_its_cause(read, monkeypatch, tmp_path):
    monkeypatch.setattr(clips, "MOST_SECONDS", 3)
    (tmp_path / "other.wav").write_bytes(encoded("wav"))
    cut = {
        f"cut.{own}": (whole := encoded(own))[: len(whole) // 2]
        for own in ("wav", "flac", "mp3", "m4a")
    }
    unreadable = cut | {
        "long.flac": encoded("flac", 4),
        "longer.mp3": encoded("mp3", 7),
        "empty.wav": wav(np.zeros(0)),
        "words.mp3": "These are words.",
        "list.mp3": f"ffconcat version 1.0\nfile '{tmp_path / 'other.wav'}'\n",
    }
    pool = read(zipped(unreadable | {"a.wav": wav(tone(300)), "b.ogg": encoded("ogg")}), "s.zip")
    assert pool.ids == ["a.wav", "b.ogg"]
    assert all(noted(pool, f"'{name}'") for name in unreadable)
    assert noted(pool, "minutes): 'long.flac'")


def test_a_long_clip_is_measured_by_its_loudest_minute():
    clip = np.zeros(200 * clips.RATE, np.float32)
    clip[-clips.RATE :] = tone(440, 1)
    windows = spectra.loudest_windows(clip)
    assert [window.shape for window in windows] == [(80, 1000)] * 6
    assert windows[-1].max() > 0 > windows[0].max()


def test_loudness_and_silence_hardly_move_a_clip(read):
    sounds = [tone(300), tone(300) / 20, np.pad(tone(300), 4000), tone(900), tone(2000)]
    pool = read(zipped({f"{at}.wav": wav(own) for at, own in enumerate(sounds)}), "s.zip")
    distances = np.linalg.norm(pool.features - pool.features[0], axis=1)
    assert distances[1] < distances[3:].min() / 3 and distances[2] < distances[3:].min()


def test_without_the_model_the_spectra_are_used_and_a_note_says_so(read, monkeypatch):
    def unavailable(*_):
        raise models.UnavailableError("No network.")

    monkeypatch.delenv(features.SETTING)
    monkeypatch.setattr(models, "pinned", unavailable)
    files = zipped({"a.wav": wav(tone(300)), "b.wav": wav(tone(900))})
    assert noted(read(files, "s.zip"), "compared by their spectra")
    with pytest.raises(InputError, match="No network"):
        read(files, "s.zip", model="openai/whisper-base")


def test_without_the_extra_the_refusal_names_it(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match="`sound` extra"):
        read(zipped({"a.wav": wav(tone(300)), "b.wav": wav(tone(900))}), "s.zip")


@pytest.mark.slow
@needs_embed
def test_the_spectrogram_and_the_layers_are_those_of_transformers(tmp_path, read, save):
    import torch
    from transformers import WhisperFeatureExtractor

    network = sound_model(tmp_path / "model")
    clip = np.random.default_rng(0).normal(0, 0.01, 160_000).astype(np.float32) + tone(500, 10)
    theirs = WhisperFeatureExtractor(chunk_length=10)(clip, sampling_rate=16_000).input_features
    np.testing.assert_allclose((spectra.log_mel(clip) + 4) / 4, theirs[0], atol=1e-3)
    with torch.no_grad():
        states = network.encoder(torch.tensor(theirs), output_hidden_states=True).hidden_states
    model = features.find_model(str(tmp_path / "model"), silent, fetch=False)
    ours = whisper.layer_states(model)(spectra.log_mel(clip))
    np.testing.assert_allclose(ours[1:], torch.cat(states[1:]), atol=1e-3)

    files = zipped({"a.wav": wav(tone(300)), "b.wav": wav(tone(900))})
    pool = read(files, "s.zip", model=str(tmp_path / "model"))
    sound_model(tmp_path / "model", seed=1)
    with pytest.raises(InputError, match="has changed"):
        read_more(
            save(zipped({"c.wav": wav(tone(500))}), "c.zip"),
            ReadOptions(),
            pool.columns,
            pool.transform,
        )


@pytest.mark.slow
def test_the_default_model_tells_real_sounds_apart(data, real_models, save):
    with zipfile.ZipFile(data / "pools" / "esc10.zip") as archive:
        names = sorted(archive.namelist())[::40][:4]
        folders = [name.split("/")[0] for name in names]
        own = [
            [one for one in archive.namelist() if one.startswith(folder)][::4] for folder in folders
        ]
        path = save(zipped({name: archive.read(name) for each in own for name in each}), "esc.zip")
    loop = labeler.ActiveLabeler(path, folders)
    truth = np.repeat(folders, 10)
    loop.tell_many({row: truth[row] for row in range(0, 40, 2)})
    assert not loop.notes and np.mean(loop.labels() == truth) >= 0.9


def test_a_tag_that_is_not_utf_8_does_not_keep_a_file_out(read):
    content = encoded("wav")
    assert b"a secret dog" in content
    latin = content.replace(b"a secret dog", "a s\xe9cret dog".encode("latin-1"))
    pool = read(zipped({"a.wav": latin, "b.wav": wav(tone(900))}), "s.zip")
    assert len(pool.ids) == 2


def test_tags_and_padding_among_an_mp3s_frames_are_passed_over():
    whole = encoded("mp3")
    for content, seconds in [(whole + whole, 4), (whole + bytes(1000), 2)]:
        assert len(clips.samples(content)) / clips.RATE == pytest.approx(seconds, abs=0.15)


def test_floats_of_any_scale_and_a_browsers_recording_are_played_cleanly(read):
    wavfile.write(loud := io.BytesIO(), 16_000, tone(440) * 30_000)
    frame = av.AudioFrame.from_ndarray(tone(440)[None], "fltp", "mono")
    frame.rate = 16_000
    with av.open(recorded := io.BytesIO(), "w", "webm") as output:
        stream = output.add_stream("libopus", 16_000, layout="mono")
        output.mux([*stream.encode(frame), *stream.encode(None)])
    pool = read(zipped({"a.wav": loud.getvalue(), "b.wav": recorded.getvalue()}), "s.zip")
    assert len(pool) == 2
    for clip in map(clips.samples, parts(pool, "clip")):
        assert pitch(clip) == pytest.approx(440, abs=2)
        assert clip.std() < 0.75  # A clipped tone is a square wave, of deviation 1.


@pytest.mark.parametrize("gain", [1, 0, -0.9, -1])
def test_two_channels_never_cancel(gain):
    wavfile.write(file := io.BytesIO(), 16_000, np.column_stack([tone(440), gain * tone(440)]))
    expected = tone(440) * (1 + abs(gain)) / np.sqrt(2)
    assert clips.samples(file.getvalue()) == pytest.approx(expected, abs=1e-4)
