"""Features from a pretrained model. It needs the `embed` extra; no code or pickle of the model's runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from labeler.errors import InputError

_BATCH = 32
_SAFE = {"trust_remote_code": False}


@contextmanager
def _loading(name: str, wanted: str) -> Iterator[Any]:
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError:
        raise InputError("A model needs the embed extra: pip install 'labeler[embed]'.") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except InputError:
        raise
    except Exception as error:  # The hub, the network and each file format have their own.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(f"{name!r} cannot be loaded as a model for {wanted}: {cause}") from None
