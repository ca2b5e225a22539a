"""`labeler project simulate`."""

import math
import threading
from dataclasses import replace
from pathlib import Path

import click

from labeler.cli.installation import open_installation
from labeler.cli.options.pool import FILE, pool_options
from labeler.cli.terminal import progress_bar
from labeler.pools.options import ReadOptions
from labeler.wording import counted

_GIVE_UP_TURNS = 20


@click.command()
@click.argument("name")
@click.option("--truth", type=FILE, help="The true labels.  [default: the project's own]")
@click.option(
    "--real-answers",
    type=FILE,
    help="People's recorded answers, as rows of `item` and `answer`. Each question draws one.",
)
@click.option("--pace", type=click.FloatRange(0), default=0.0, help="Seconds between answers.")
@click.option("--noise", type=float, default=0.0, help="The share of answers that are wrong.")
@click.option("--answers", "limit", type=click.IntRange(1), help="Stop after this many.")
@click.option("--as", "person", default="simulated", show_default=True, help="Its name.")
@click.option("--seed", type=int, default=0, help="Decides which answers are wrong.")
@click.option(
    "--beside-people",
    is_flag=True,
    help="Answer even if people label the project, from their budget.",
)
@pool_options
def simulate(
    name: str,
    truth: Path | None,
    real_answers: Path | None,
    pace: float,
    noise: float,
    limit: int | None,
    person: str,
    seed: int,
    beside_people: bool,
    reading: ReadOptions,
) -> None:
    """Have a simulated annotator answer a project that no person labels.

    It takes the labels from --real-answers, from --truth, from the pool's own --label-column, or
    from the truth that the project was given. With several questions, a column that is named like
    one holds its labels.
    """
    from labeler.loop.schedule import is_refit
    from labeler.pools.labels.answer_files import read_recorded_answers
    from labeler.service.access import OPERATOR, require_loaded
    from labeler.service.dispatch import drain
    from labeler.service.importing.labels import labels_in_column, labels_in_file
    from labeler.service.items.stored import project_items
    from labeler.service.jobs import kinds
    from labeler.service.labeling.asking import Holding, Idle
    from labeler.service.lineage import space_of
    from labeler.service.projects.managing import get_project
    from labeler.service.results.awaiting import await_results
    from labeler.service.simulated.annotator import SimulatedAnnotator
    from labeler.targets.choice import SHAPE

    site, labels, recorded = open_installation(), None, None
    project = require_loaded(get_project(site, OPERATOR, name))
    truths, columns = {}, {column["name"] for column in project.pool.columns}
    for one in project.each_question() if project.questions[1:] else ():
        question = one.question
        if truth and project.needs_question:
            own = replace(reading, label_column=question.name)
            truths[question.number] = labels_in_file(site, one, truth, own)
        elif question.name in columns and not question.truth:
            truths[question.number] = labels_in_column(site, one, question.name)
    if real_answers:
        known = project_items(site, project)
        recorded = read_recorded_answers(
            real_answers, known, project.question.classes, space_of(project)
        )
    elif truth and not project.needs_question:
        labels = labels_in_file(site, project, truth, reading)
    elif reading.label_column:
        labels = labels_in_column(site, project, reading.label_column)
    annotator = SimulatedAnnotator.join(
        *(site, OPERATOR, name, person, labels, noise, seed),
        beside_people=beside_people,
        recorded=recorded,
        truths=truths,
    )
    # That verdict comes with the diagram, and there may be no worker to draw it.
    waits_for_shape = project.pause_when_stable and any(
        one.goal == SHAPE for one in project.questions
    )
    stop, given, waited = threading.Event(), 0, 0
    with progress_bar() as progress:

        def on_step(holding: Holding) -> None:
            nonlocal given, waited
            given += bool(holding.question and annotator.knows(holding.question.item.row))
            waited = waited + 1 if holding.idle else 0
            progress("Answering", holding.project.spent / holding.project.budget)
            is_over = holding.idle not in (None, Idle.WAITING, Idle.BLOCKED)
            if given == limit or is_over or waited > _GIVE_UP_TURNS:
                stop.set()
            elif holding.question and is_refit(holding.project.spent + 1):
                # Its answers would outrun the model that guides the queries.
                revision = get_project(site, OPERATOR, name).revision
                await_results(site, project.id, revision, [kinds.FIT], math.inf)
                if waits_for_shape:
                    drain(site, project.id, [kinds.COMPLETED])

        annotator.run(pace, stop, on_step)
    project = get_project(site, OPERATOR, name)
    click.echo(
        f"The simulated annotator gave {counted(given, 'answer')}. "
        f"The project is {project.status}, "
        f"with {project.spent:,} of {project.budget:,} spent."
    )
