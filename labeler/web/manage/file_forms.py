"""Forms that upload files and say how to read them."""

import json
from collections.abc import Iterable, Mapping

from flask import jsonify, redirect, request
from werkzeug import Response

from labeler.errors import InputError
from labeler.pools.options import NO_SEPARATOR, ReadOptions
from labeler.service.jobs import uploads
from labeler.web.context import actor, site, wants_json

_TYPED_OPTIONS = ("id_column", "label_column", "encoding", "decimal", "sheet", "model", "kind")
_SPELLED = {"\t": "tab", NO_SEPARATOR: "none", None: ""}
_MAPPED = "mapped-"
_STANDARDIZE = {"yes": True, "no": False}


def save_files(purposes: Iterable[str], needed: str | None = None) -> dict[str, str]:
    """Keep the request's files, and give each one's id by its purpose."""
    files = {purpose: file for purpose in purposes if (file := request.files.get(purpose))}
    if needed and needed not in files:
        raise InputError("Choose a file to upload.")
    return {
        purpose: uploads.save_upload(site(), actor(), file.filename or "", file.stream).id
        for purpose, file in files.items()
    }


def reading_of(form: Mapping[str, str]) -> ReadOptions:
    """A field left empty is worked out from the file."""
    typed = {name: form.get(name, "").strip() or None for name in _TYPED_OPTIONS}
    return ReadOptions.from_dict(
        typed
        | {
            "label_map": label_map(form),
            "header": form.get("header") or "auto",
            "separator": form.get("separator") or None,
            "blank_is_none": form.get("blank_is_none") == "yes",
            "standardize": _STANDARDIZE.get(form.get("standardize", "")),
        }
    )


def label_map(form: Mapping[str, str]) -> dict[str, str]:
    """Each choice is a label and its class, in JSON, since a form would alter line breaks."""
    chosen = (form[name] for name in form if name.startswith(_MAPPED) and form[name])
    try:
        return {str(label): str(meant) for label, meant in map(json.loads, chosen)}
    except (ValueError, TypeError, RecursionError):
        raise InputError("A label's class is not one of those that the page offers.") from None


def fields_of(reading: ReadOptions) -> dict[str, str | None]:
    """The inverse of `reading_of`."""
    mapped = {
        f"{_MAPPED}{at}": json.dumps(pair) for at, pair in enumerate(reading.label_map.items())
    }
    return (
        {name: getattr(reading, name) or "" for name in _TYPED_OPTIONS}
        | mapped
        | {
            "header": "" if reading.header == "auto" else str(reading.header),
            "separator": _SPELLED.get(reading.separator, reading.separator),
            "blank_is_none": "yes" if reading.blank_is_none else "",
            "standardize": {True: "yes", False: "no", None: ""}[reading.standardize],
        }
    )


def after_upload(url: str) -> Response:
    """The script that shows an upload's progress goes on to the next page by itself."""
    return jsonify(next=url) if wants_json() else redirect(url, 303)
