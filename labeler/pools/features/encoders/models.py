"""Finds a pretrained model in a folder, in the hub's cache or on the hub, and names its revision.

Only ONNX and safetensors weights are taken, and no code that comes with a model.
"""

import hashlib
import io
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from labeler.errors import InputError
from labeler.extras import has_extra, missing_extra
from labeler.pools.pool import Transform
from labeler.progress import Progress

TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"
PICTURE_MODEL = "facebook/dinov2-small"
_REVISIONS = {
    TEXT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9",
    PICTURE_MODEL: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
_PICTURE_DIGESTS = {
    "config.json": "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d",
    "preprocessor_config.json": "14e780d86fa1861f8751f868d7f45425b5feb55c38ca26f152ca5097ab30f828",
    "model.safetensors": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
}
_FILES = {
    TEXT_MODEL: ["tokenizer.json", "onnx/model_quantized.onnx"],
    PICTURE_MODEL: list(_PICTURE_DIGESTS),
}
"""What each default model needs. The weights come last."""
_ONNX_NAMES = ("model_quantized.onnx", "model_quint8_avx2.onnx", "model.onnx")
_ONNX_FILES = [folder + name for name in _ONNX_NAMES for folder in ("onnx/", "")]
_SECONDS_TO_ANSWER = 5

# The default model was trained on 256 tokens, and attention costs the square of the length.
_ONNX_TOKENS, _MOST_TOKENS = 256, 512
_MODES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "mean_sqrt_len": lambda states: states.sum(axis=0) / np.sqrt(len(states)),
    "weightedmean": lambda states: np.average(states, 0, np.arange(1, len(states) + 1)),
    "lasttoken": lambda states: states[-1],
}


class UnavailableError(InputError):
    """The model is not on this machine, and the hub did not give it."""


@dataclass
class Model:
    name: str
    """Its name on the hub, or its folder."""
    folder: Path
    onnx: str = ""
    """The file that onnxruntime runs. Without one, the weights are safetensors."""
    revision: str = ""
    """Its commit on the hub. A folder has none."""

    @cached_property
    def identity(self) -> str:
        """A digest of its weights and tokenizer, or for safetensors on the hub, the commit."""
        if self.revision and not self.onnx:
            return f"{self.name}@{self.revision}"
        if self.onnx:
            files = [self.folder / "tokenizer.json", self.folder / self.onnx]
        else:
            files = sorted(p for p in self.folder.rglob("*") if _needed(p.relative_to(self.folder)))
        return hashlib.sha256(b"".join(map(digest, files))).hexdigest()

    @property
    def is_default_for_pictures(self) -> bool:
        """Whether it is that model or a copy of it, whose safetensors need no torch."""
        is_pinned = (self.name, self.revision) == (PICTURE_MODEL, _REVISIONS[PICTURE_MODEL])
        return is_pinned or _has_picture_model(self.folder)

    def settings(self, file: str) -> Any:
        """What one of its JSON files says: nothing, if it has no such file."""
        path = self.folder / file
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError:
            raise InputError(f"The file {file} of the model {self.name!r} is damaged.") from None

    def to_arrays(self) -> Transform:
        stored = ("revision", "onnx", "identity")
        return {"model": np.array(self.name)} | {k: np.array(getattr(self, k)) for k in stored}


def short_name(name: str) -> str:
    return Path(name).name


def not_fetched(name: str, fetch: bool, instead: str) -> str:
    """The note on a default model that is not here: after a try to `fetch` it, or before."""
    short = short_name(name)
    if fetch:
        return f"The model {short} could not be fetched from the model hub, so {instead}."
    return f"The model {short} will be fetched from the model hub, once. If that fails, {instead}."


def has_torch() -> bool:
    return has_extra("embed")


def installed(name: str) -> bool:
    """Whether the hub's cache holds the model, in a form that can be run."""
    try:
        return _fetched_before(name) is not None
    except InputError:
        return False


def find(name: str, progress: Progress, fetch: bool = True) -> Model:
    """The model of this name or folder, as it is today."""
    if name in _REVISIONS:
        return _default_model(name, progress, fetch)
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for an unknown user)
    if os.path.isdir(folder):  # noqa: PTH112 (Path's raises for too long a name)
        return _model_in(folder.resolve(), str(folder.resolve()))
    if folder.is_absolute() or name.startswith(".") or name.count("/") > 1:
        raise InputError(f"There is no folder {name!r} to take a model from.")
    return _from_hub(name, None, progress, fetch)


def stored(transform: Transform, progress: Progress) -> Model:
    """The very model that the transform was fitted with."""
    name = str(transform["model"])
    if "identity" not in transform:  # Featurizers of version 1 pin no revision, and use torch.
        model = find(name, progress)
        return Model(model.name, model.folder, "", model.revision)
    revision, onnx, identity = (str(transform[key]) for key in ("revision", "onnx", "identity"))
    # A folder may have moved, or stand in for the hub on a machine with no network.
    settings = ("LABELER_TEXT_MODEL", "LABELER_MULTILINGUAL_MODEL", "LABELER_PICTURE_MODEL")
    folders = [*([] if revision else [name]), *filter(None, map(os.environ.get, settings))]
    is_default = revision == _REVISIONS.get(name)
    for folder in (Path(each).expanduser() for each in folders):
        if is_default and name == PICTURE_MODEL and _has_picture_model(folder):
            return Model(name, folder, "", revision)
        files = [file for file in _ONNX_FILES if _has_onnx(folder, file)] if onnx else [""]
        for model in (Model(name, folder, file) for file in files):
            if (onnx or not revision) and folder.is_dir() and model.identity == identity:
                return model
    if is_default:
        return _default_model(name, progress, fetch=True)
    if revision:
        return _from_hub(name, revision, progress, True, onnx)
    raise InputError(
        f"The model in {name} is gone, or has changed since the project's features were computed. "
        "Put it back, or switch the project's features."
    )


def _needed(file: Path | PurePosixPath) -> bool:
    """Settings, vocabularies and weights, also in the numbered folders of sentence-transformers."""
    in_place = len(file.parts) == 1 or file.parts[0][0].isdecimal()
    return in_place and file.suffix in (".json", ".txt", ".model", ".safetensors")


def _has_onnx(folder: Path, file: str) -> bool:
    return (folder / file).is_file() and (folder / "tokenizer.json").is_file()


def digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _has_picture_model(folder: Path) -> bool:
    return all(
        (folder / file).is_file() and digest(folder / file).hex() == known
        for file, known in _PICTURE_DIGESTS.items()
    )


def _runnable(folder: Path | None) -> str | None:
    """The folder's ONNX file, "" if its safetensors can be run, and None if nothing can."""
    if folder is None:
        return None
    if any(folder.glob("*.safetensors")) and (has_torch() or _has_picture_model(folder)):
        return ""
    return next((file for file in _ONNX_FILES if _has_onnx(folder, file)), None)


def _model_in(folder: Path, name: str, revision: str = "") -> Model:
    if (onnx := _runnable(folder)) is not None:
        return Model(name, folder, onnx, revision)
    if any(folder.glob("*.safetensors")):
        raise missing_extra("embed", f"The model {name!r}")
    raise InputError(
        f"{name!r} has no file named model.safetensors, nor an ONNX model with its tokenizer.json."
    )


def _cached(name: str, revision: str | None, file: str = "config.json") -> Path | None:
    """The folder of this revision in the hub's cache, if it holds the file."""
    from huggingface_hub import try_to_load_from_cache

    try:
        path = try_to_load_from_cache(name, file, revision=revision)
    except ValueError:
        raise InputError(f"{name!r} is neither a folder nor the name of a model.") from None
    return Path(path).parents[file.count("/")] if isinstance(path, str) else None


def _fetched_before(name: str) -> Path | None:
    """A revision in the hub's cache that can be run: the main branch's, or else the newest.

    The cache finds a model by name only through its branch, which a download by commit leaves out.
    """
    from huggingface_hub import CacheNotFound, constants, scan_cache_dir

    if _runnable(main := _cached(name, None)) is not None:
        return main
    try:
        repos = scan_cache_dir(constants.HF_HUB_CACHE).repos
    except CacheNotFound:
        return None
    own = (repo for repo in repos if (repo.repo_type, repo.repo_id) == ("model", name))
    revisions = sorted(
        (one for repo in own for one in repo.revisions),
        key=attrgetter("last_modified"),
        reverse=True,
    )
    return next(
        (r.snapshot_path for r in revisions if _runnable(r.snapshot_path) is not None), None
    )


def _default_model(name: str, progress: Progress, fetch: bool) -> Model:
    return pinned(name, _REVISIONS[name], _FILES[name], progress, fetch)


def pinned(
    name: str, revision: str | None, files: list[str], progress: Progress, fetch: bool
) -> Model:
    """Its files are known, so once they are here the network is never asked.

    With no `revision`, it is the one that was fetched first.
    """
    if fetch and not all(_cached(name, revision, file) for file in files):
        _listing(name, revision)
        _download(name, revision, files, progress)
    *others, folder = (_cached(name, revision, file) for file in files)
    if not (folder and all(others)):
        raise UnavailableError(f"The model {name!r} has not been fetched.")
    return Model(name, folder, files[-1] if files[-1] in _ONNX_FILES else "", folder.name)


def _from_hub(
    name: str, revision: str | None, progress: Progress, fetch: bool, onnx: str | None = None
) -> Model:
    """With `onnx` None, in whichever form can be run here."""
    folder = _cached(name, revision) if revision else _fetched_before(name)
    here = _runnable(folder) is not None
    if here and folder:
        revision = folder.name  # What was fetched once stays in use, whatever the hub has now.
    if fetch:
        try:  # Another program may have fetched the weights without the settings for pooling.
            revision, files = _listing(name, revision)
            _download(name, revision, _wanted(name, files, onnx), progress)
            folder = _cached(name, revision)
        except UnavailableError:
            if not here:
                raise
    if folder is None or not (fetch or here):
        raise UnavailableError(f"The model {name!r} has not been fetched.")
    if onnx is None:
        return _model_in(folder, name, folder.name)
    return Model(name, folder, onnx, folder.name)


def _wanted(name: str, files: list[str], onnx: str | None) -> list[str]:
    """The weights come last, so that a download which was cut off never looks complete."""
    needed = [file for file in files if _needed(PurePosixPath(file))]
    small = [file for file in needed if "/" in file or not file.endswith(".safetensors")]
    weights = [file for file in needed if file not in small]
    if onnx is None and not (weights and has_torch()):
        onnx = next((f for f in _ONNX_FILES if f in files and "tokenizer.json" in files), None)
    if onnx:
        return [*small, onnx]
    if weights and not has_torch():
        raise missing_extra("embed", f"The model {name!r}")
    return small + (["model.safetensors"] if "model.safetensors" in weights else weights)


def _unavailable(name: str, error: Exception) -> UnavailableError:
    cause = (str(error).strip() or type(error).__name__).splitlines()[0]
    return UnavailableError(f"The model {name!r} could not be fetched from the model hub: {cause}")


def _listing(name: str, revision: str | None) -> tuple[str, list[str]]:
    """The commit and its files. Unlike a download, this gives up at once without a network."""
    from huggingface_hub import model_info

    try:
        found = model_info(name, revision=revision, timeout=_SECONDS_TO_ANSWER)
    except Exception as error:  # The errors of the hub's HTTP client share no base with its own.
        raise _unavailable(name, error) from None
    return str(found.sha), [file.rfilename for file in found.siblings or ()]


def _download(name: str, revision: str | None, files: list[str], progress: Progress) -> None:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    step = f"Fetching the model {short_name(name)}"
    stopped: list[Exception] = []

    class Bar(tqdm):
        def __init__(self, **settings: Any) -> None:
            settings.pop("name", None)
            super().__init__(**settings | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            try:
                progress(step, min(1, self.n / self.total) if self.total else 0)
            except Exception as error:  # A cancelled job, which is no failure of the hub.
                stopped.append(error)
                raise

    for file in files:
        try:
            hf_hub_download(name, file, revision=revision, tqdm_class=Bar)
        except Exception as error:
            raise (stopped[0] if stopped else _unavailable(name, error)) from None


def unit(vectors: np.ndarray) -> np.ndarray:
    """At length one, Euclidean distance ranks neighbours as the cosine does."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-12)).astype(np.float32, copy=False)


def _mode(name: str) -> str:
    return name.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")


@dataclass
class TextPooling:
    """Turns a text's token vectors into one, in the way that the model was trained to."""

    modes: list[str]
    most_tokens: int
    dense: list[str] = field(default_factory=list)
    """The model's folders that hold layers to follow the pooling."""

    @classmethod
    def of(cls, model: Model) -> "TextPooling":
        """As the model's sentence-transformers settings say. Without any, the mean."""
        modules = [(each["type"], each["path"]) for each in model.settings("modules.json")]
        folder = next((path for kind, path in modules if kind.endswith("Pooling")), "1_Pooling")
        said = model.settings(f"{folder}/config.json")
        flagged = {_mode(key) for key in said if key.startswith("pooling_mode_") and said[key]}
        named = said.get("pooling_mode") or [mode for mode in _MODES if mode in flagged] or "mean"
        modes = [_mode(name) for name in ([named] if isinstance(named, str) else named)]
        if unknown := (flagged | set(modes)) - set(_MODES):
            raise InputError(f"The pooling of {model.name!r} is not supported: {min(unknown)}.")
        dense = [path for kind, path in modules if kind.endswith("Dense")]
        if dense and model.onnx:
            raise missing_extra("embed", f"{model.name!r} must be run from its safetensors, which")
        usual = _ONNX_TOKENS if model.onnx else _MOST_TOKENS
        trained = model.settings("sentence_bert_config.json").get("max_seq_length") or usual
        return cls(modes, min(trained, _MOST_TOKENS), dense)

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """From (tokens, width), without padding, to one vector."""
        return np.concatenate([_MODES[mode](states) for mode in self.modes], dtype=np.float32)
