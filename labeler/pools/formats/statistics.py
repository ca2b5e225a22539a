"""Stata, SPSS and SAS files, with their value labels in place of the codes."""

import re

from labeler.errors import InputError
from labeler.extras import missing_extra
from labeler.pools import limits
from labeler.pools.formats.files import File
from labeler.pools.formats.grid import Grid, cell_text, gather

_FORMATS = {
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00": ("a Stata", "read_dta"),
    rb"\$FL[23]@\(#\)": ("an SPSS", "read_sav"),
    rb"\x00{12}\xc2\xea\x81\x60": ("a SAS", "read_sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": ("a SAS", "read_xport"),
}


def recognizes(file: File) -> tuple[str, str] | None:
    """The program that wrote it, and pyreadstat's function for it."""
    return next((_FORMATS[start] for start in _FORMATS if re.match(start, file.start)), None)


def read(file: File) -> list[Grid]:
    found = recognizes(file)
    assert found is not None
    program, function = found
    try:
        import pyreadstat
    except ImportError:
        needed_by = f"{file.name} is {program} file. Unless you save it as CSV, it"
        raise missing_extra("stats", needed_by) from None
    load, encoding = getattr(pyreadstat, function), file.options.encoding
    try:
        _, about = load(file.path, metadataonly=True, encoding=encoding, output_format="dict")
        limits.check_table_size(file.name, about.number_rows or 0, about.number_columns)
        columns, _ = load(file.path, encoding=encoding, output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{file.name} cannot be read as {program} file: {error}.") from None
    labels = [about.variable_value_labels.get(name, {}) for name in columns]
    rows = (
        [cell_text(own.get(value, value)) for own, value in zip(labels, row, strict=True)]
        for row in zip(*columns.values(), strict=True)
    )
    grid = gather(file.name, enumerate(rows, 1))
    grid.names, grid.widths = list(columns), None
    return [grid]
