import io

import pytest

from labeler.pools.options import ReadOptions
from labeler.service.importing.previews import preview_upload
from labeler.service.jobs import uploads


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("a,class,b", lambda n: (n, n % 2, n * n), {"class": "ignored"}),
        ("a,b,label", lambda n: (n, n * n, "yes" if n < 2 else ""), {"label": "label"}),
        ("a,b,species", lambda n: (n, n * n, "xyz"[n % 3]), {"species": "ignored"}),
        ("a,b,species", lambda n: (n, n * n, ("p", "q", "")[n % 3]), {"species": "ignored"}),
        ("x,y", lambda n: (n, n % 4), {}),
        ("a,island,sex", lambda n: (n, "xyz"[n % 3], "mf"[n % 2]), {}),
        ("a,colour,b", lambda n: (n, "xyz"[n % 3], n * n), {}),
    ],
)
def test_only_a_column_that_seems_to_hold_labels_is_kept_out(
    site, manager, header, cells, expected
):
    lines = [header, *(",".join(map(str, cells(n))) for n in range(40))]
    upload = uploads.save_upload(site, manager, "pool.csv", io.BytesIO("\n".join(lines).encode()))
    seen = preview_upload(site, manager, {"pool": upload.id}, ReadOptions())
    assert seen.role_for_labels() == expected
    assert bool(seen.classes) == bool(expected)


@pytest.mark.parametrize("options", [{}, {"label_column": "label"}])
def test_a_column_named_like_labels_suggests_its_classes_however_many(site, manager, options):
    lines = ["x,y,label", *(f"{n * n % 89},{n % 7}.5,intent {n % 77}" for n in range(200))]
    upload = uploads.save_upload(site, manager, "pool.csv", io.BytesIO("\n".join(lines).encode()))
    seen = preview_upload(site, manager, {"pool": upload.id}, ReadOptions(**options))
    assert set(seen.classes) == {f"intent {n}" for n in range(77)}
    assert seen.pool.columns[2].role == ("label" if options else "ignored")
