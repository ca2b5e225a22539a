"""Which items a prompt is asked about next."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from labeler.errors import ConflictError
from labeler.service.installation import Installation
from labeler.service.language_model.prompts import replies_to
from labeler.service.project_view import view
from labeler.service.results.fitting import stored_fit
from labeler.store.models import ModelReply, Prompt
from labeler.store.states import ReplyState

TRIAL_ITEMS = 5
SURE = 0.9
"""Below this chance of its likeliest class, the project's own model is unsure of an item."""


@dataclass(frozen=True)
class Choice:
    rows: np.ndarray
    """Those that are yet to be asked about, in order and within the cap."""
    trial: list[int]
    """The same for every version, so that versions can be compared, and few items are shown."""
    untried: list[int]
    """Those of the trial that are yet to be asked about, within the cap."""


def choose(
    site: Installation,
    prompt: Prompt,
    pool_size: int,
    cap: int | None,
    unsure: bool,
    retry: bool = False,
) -> Choice:
    """Of the first `pool_size` rows. The order is random, so a cap leaves a fair sample."""
    with view(site, prompt.project_id) as (_, project, ledger, _):
        removed, test_items = list(ledger.tally.removed), set(ledger.tally.held_out)
    with site.database.read() as session:
        stored = select(ModelReply.row).where(replies_to(prompt))
        kept = stored.where(ModelReply.state == ReplyState.REPLIED) if retry else stored
        asked = session.scalars(kept).all()
        fit = stored_fit(session, project) if unsure else None
    # A row's place in the order does not depend on the rows that are added after it.
    order = np.random.default_rng([project.seed, *b"ask"]).random(pool_size).argsort()
    order = order[~np.isin(order, removed)]
    first = order[: TRIAL_ITEMS + len(test_items)].tolist()
    trial = [row for row in first if row not in test_items][:TRIAL_ITEMS]
    if unsure:
        if fit is None:
            raise ConflictError(
                "The project's own model cannot say yet where it is unsure. It needs labels of "
                "two classes."
            )
        # The rows outside a large pool's sample are left out, since nothing is known of them.
        chances = np.zeros(max(pool_size, len(fit.labels)))
        chances[: len(fit.labels)], chances[fit.rows] = 1, fit.confidence[fit.rows]
        # An answered item counts as it would without its answers. Such items show how far to
        # trust the guesses.
        chances[fit.answered] = fit.held_out_chances[:, 0]
        order = order[np.argsort(chances[order], kind="stable")]
        order = order[chances[order] < SURE]
    room = None if cap is None else max(cap - len(asked), 0)
    untried = np.array(trial)[~np.isin(trial, asked)][:room].tolist()
    return Choice(order[~np.isin(order, asked)][:room], trial, untried)
