"""Every command that the manual shows is run as typed, on files of the names that it uses."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.docs.examples import JOBS, PAGES, blocks, run

COMMAND = re.compile(r"^(?:\$ )?((?:\w+=\S+ )?labeler .*)\n(.*)", re.MULTILINE)
# These never end, or take hours. tests/faults, tests/end_to_end and tests/cli run them.
ELSEWHERE = re.compile(r"labeler (serve|worker|demo|reproduce)")

# What a page takes for granted.
BEFORE = {
    "exports": [
        "labeler project create churn customers.xlsx --classes stay,leave --budget 9"
        " --id-column customer",
        "labeler project import-labels churn some.csv",
    ],
    "handing-over": ["labeler project create churn labeled.csv --classes in,out --budget 9"],
    "studies": [
        "labeler project create reviews messages.csv --classes ham,spam --budget 9",
        "labeler project import-labels reviews read.csv",
    ],
    "features": ["labeler project create inbox messages.csv --classes ham,spam --budget 9"],
    "operators": ["labeler user add ann --role manager"],
}


def commands(page):
    """Each with the first line that it prints, where the page shows that."""
    found = []
    for language in ("sh", "", "console"):
        for block in blocks(page, language):
            spaced = block if language == "console" else block.replace("\n", "\n\n")
            found += [pair for pair in COMMAND.findall(spaced) if not ELSEWHERE.search(pair[0])]
    return found


def write_files(folder):
    random, rows = np.random.default_rng(0), np.arange(40)
    points = pd.DataFrame(random.uniform(-1, 1, (400, 2)), columns=["x", "y"])
    points["class"] = np.where(np.hypot(points["x"], points["y"]) < 0.65, "in", "out")
    points.to_csv(folder / "labeled.csv", index=False)
    (points[["x", "y"]] + 2).to_csv(folder / "spring.csv", index=False)

    customers = pd.DataFrame({"customer": [f"c{row}" for row in rows], "spend": rows**1.5})
    customers.to_excel(folder / "customers.xlsx", index=False)
    some = customers.assign(label=np.where(rows < 20, "stay", "leave"))[::4]
    some.to_csv(folder / "some.csv", index=False)

    ids, kinds = [f"m{row}" for row in rows], np.where(rows % 2, "spam", "ham")
    texts = [f"{'win a prize of' if row % 2 else 'see you at gate'} {row} today" for row in rows]
    messages = pd.DataFrame({"id": ids, "text": texts})
    messages.to_csv(folder / "messages.csv", index=False)
    messages.to_csv(folder / "messages.tsv", sep="\t", index=False)
    pd.DataFrame({"id": ids, "label": kinds})[:20].to_csv(folder / "read.csv", index=False)
    models = pd.DataFrame({"id": ids, "rules": kinds, "svm:spam": random.random(40)})
    models.to_csv(folder / "models.csv", index=False)

    (folder / "photos").mkdir()
    names = [f"{row}.png" for row in range(4)]
    for name in names:
        Image.fromarray(random.integers(256, size=(40, 40, 3), dtype=np.uint8)).save(
            folder / "photos" / name
        )
    pd.DataFrame({"file": names, "line": list("abab")}).to_csv(folder / "about.csv", index=False)


# test_jobs.py and test_tutorial.py follow the other pages.
OTHERS = [page for page in PAGES if commands(page) and page.stem not in (*JOBS, "tutorial")]


@pytest.mark.slow
@pytest.mark.parametrize("page", OTHERS, ids=lambda page: page.stem)
def test_a_page_s_commands_run_in_order(page, folder, request):
    write_files(folder)
    for line, shown in [(line, "") for line in BEFORE.get(page.stem, [])] + commands(page):
        if "postgresql://..." in line:
            line = line.replace("postgresql://...", request.getfixturevalue("postgres_url"))
        assert run(line).startswith(shown), line
