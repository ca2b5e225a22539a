"""The extras of `pyproject.toml` that a plain install leaves out, and what to say without one."""

from importlib.util import find_spec

from labeler.errors import InputError

EXTRAS = {
    "cluster": {"distributed": "distributed"},
    "embed": {"torch": "torch", "transformers": "transformers"},
    "plots": {"matplotlib": "matplotlib"},
    "postgres": {"psycopg": "psycopg[binary]"},
    "sound": {"av": "av"},
    "stats": {"pyreadstat": "pyreadstat"},
    "voids": {"ripser": "ripser"},
}
"""For each extra, the modules that it brings and the packages that hold them."""


def missing_extra(extra: str, needed_by: str) -> InputError:
    """`needed_by` begins the message. The command names packages: labeler itself is on no index."""
    packages = (f'"{name}"' if "[" in name else name for name in EXTRAS[extra].values())
    return InputError(
        f"{needed_by} needs labeler's `{extra}` extra. To add it, run this where labeler is "
        f"installed: pip install {' '.join(packages)}"
    )


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in EXTRAS[extra])


def require_extra(extra: str, needed_by: str) -> None:
    if not has_extra(extra):
        raise missing_extra(extra, needed_by)
