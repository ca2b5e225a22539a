"""Projects with answers in them, and what their charts hold."""

import json
import re

from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, run_now
from labeler.service.jobs.work import Request
from labeler.service.projects.settings import ProjectSettings
from labeler.service.simulated.annotator import SimulatedAnnotator

DASHBOARD = "/projects/disc"
DECIDE = f"{DASHBOARD}/decide"
MARKUP = "</script><b>%{x}&amp;"


def simulate(site, answers, name="disc"):
    annotator = SimulatedAnnotator.join(site, OPERATOR, name)
    for _ in range(answers):
        annotator.step()


def import_labels(site, folder, labels):
    path = folder / "labels.csv"
    path.write_text(table(label=labels))
    run_now(site, OPERATOR, "disc", Request("import-labels"), {"labels": path})


def make_stripes(site, folder):
    """Three classes side by side, the last of them named with markup."""
    classes = ["left", "middle", MARKUP]
    path = folder / "stripes.csv"
    rows = (f"{at % 9},{at // 9},{classes[at % 9 // 3]}\n" for at in range(45))
    path.write_text("x,y,stripe\n" + "".join(rows))
    request = Request("import", options={"truth_column": "stripe"})
    settings = ProjectSettings(classes, 30, strategy="passive")
    create_project(site, OPERATOR, "disc", settings, request, {"pool": path})


def table(**columns):
    """CSV text from columns that each map ids to cells."""
    ids = next(iter(columns.values()))
    rows = [["id", *columns], *([id_, *(cells[id_] for cells in columns.values())] for id_ in ids)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def chart_data(html):
    return json.loads(re.search(r'id="chart-data"[^>]*>(.*?)</script>', html)[1])


def words(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


def traces(page, plot):
    """What a drawn chart shows, by the name of each trace."""
    drawn = page.locator(f"#plot-{plot}[aria-busy=false]").evaluate("plot => plot.data")
    return {trace.get("name"): trace for trace in drawn}
