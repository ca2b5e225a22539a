"""How many labels of a pool of sounds are right after 100 answers, beside MFCCs with a forest.

    python -m benchmarks.sound --data FOLDER

The spoken words are synthesized, which needs espeak-ng.
"""

import io
import subprocess
import tempfile
import wave
import zipfile
from pathlib import Path

import click
import numpy as np
from scipy.fft import dct
from scipy.signal import lfilter
from sklearn.ensemble import RandomForestClassifier

import labeler
from labeler.pools.kinds.sound import clips, spectra

FIRST_SEED, ANSWERS = 10, 100
WORDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
_ACCENTS = ("en-us", "en-gb", "en-gb-scotland", "en-029", "en-gb-x-gbclan", "en-us-nyc")
_VOICES = ("m1", "m2", "m3", "m5", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt3", "croak")


def spoken_words(path: Path, words: tuple[str, ...] = WORDS, seed: int = FIRST_SEED) -> Path:
    """Each word 40 times, by a random voice at a random pitch and speed, in a noisy room."""
    random = np.random.default_rng(seed)
    with zipfile.ZipFile(path, "w") as archive:
        for at, word in enumerate(words * 40):
            voice = f"{random.choice(_ACCENTS)}+{random.choice(_VOICES)}"
            how = ["-p", str(random.integers(25, 75)), "-s", str(random.integers(120, 200))]
            command = ["espeak-ng", "--stdout", "-v", voice, *how, word]
            said = clips.samples(subprocess.run(command, capture_output=True, check=True).stdout)
            clip = np.pad(said, random.integers(0, clips.RATE // 3, 2)) / np.abs(said).max()
            noise = lfilter([1], [1, -random.uniform(0, 0.95)], random.normal(size=len(clip)))
            clip += noise / noise.std() * 10 ** random.uniform(-2.5, -1.5)
            with wave.open(file := io.BytesIO(), "wb") as sound:
                sound.setparams((1, 2, clips.RATE, 0, "NONE", ""))
                sound.writeframes((clip * random.uniform(3e3, 25e3)).astype("<i2").tobytes())
            archive.writestr(f"{word}/{at}.wav", file.getvalue())
    return path


def forest(path: Path, seeds: range) -> list[float]:
    """The mean and deviation of 20 MFCCs and of their changes, with answers drawn at random."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        bels = [spectra.log_mel(clips.samples(archive.read(name))) for name in names]
    each = ((own := dct(one, axis=0, norm="ortho")[:20], np.diff(own)) for one in bels)
    X = np.array([np.ravel([(part.mean(1), part.std(1)) for part in parts]) for parts in each])
    truth, shares = np.array([name.split("/")[0] for name in names]), []
    for seed in seeds:
        asked = np.random.default_rng(seed).permutation(len(X))[:ANSWERS]
        labels = (
            RandomForestClassifier(300, random_state=seed).fit(X[asked], truth[asked]).predict(X)
        )
        labels[asked] = truth[asked]
        shares.append(float(np.mean(labels == truth)))
    return shares


def ours(path: Path, model: str | None, seed: int) -> float:
    with zipfile.ZipFile(path) as archive:
        classes = sorted({name.split("/")[0] for name in archive.namelist()})
        count = len(archive.namelist())
    loop = labeler.ActiveLabeler(path, classes, model=model, seed=seed)
    truth = np.array([loop.item(row)["file"].split("/")[0] for row in range(count)])
    for _ in range(ANSWERS):
        query = loop.ask()
        assert query is not None
        loop.tell(query.item, truth[query.item])
    return float(np.mean(loop.labels() == truth))


def _line(name: str, shares: list[float]) -> None:
    click.echo(f"  {name}: {np.mean(shares):.1%} ({', '.join(f'{one:.1%}' for one in shares)})")


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--seeds", default=3, show_default=True)
def main(data: Path, seeds: int) -> None:
    chosen = range(FIRST_SEED, FIRST_SEED + seeds)
    with tempfile.TemporaryDirectory() as folder:
        for path in (data / "pools" / "esc10.zip", spoken_words(Path(folder, "words.zip"))):
            click.echo(path.name)
            _line("labeler", [ours(path, None, seed) for seed in chosen])
            _line("labeler with no model", [ours(path, "spectra", seed) for seed in chosen])
            _line("MFCCs with a forest", forest(path, chosen))


if __name__ == "__main__":
    main()
