"""How good the answers and the guesses are, and a manager's word on labels and annotators."""

from labeler.advice import EXAMPLES, Judgment, Mistake
from labeler.service.quality import curation, effects, measures, sources
from labeler.web.api.conventions.fields import Document, GivenLabel, Input, Omittable, Output
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers, viewers

section = Section("quality", "Agreement, rulings, gold questions, and asking again.")


class Rulings(Input):
    labels: dict[str, GivenLabel | None]
    """Labels by item id. Null withdraws a ruling."""


class Gold(Input):
    labels: dict[str, GivenLabel]
    """Labels by item id."""


class Ids(Input):
    ids: list[str]
    """Item ids."""


class IdsOrAll(Input):
    ids: Omittable[list[str]] = None
    """Item ids. Left out, it means every skipped item."""


class Settled(Output):
    items: int


class MoreMistakes(Input):
    source: str
    more: int = EXAMPLES
    """How many to add to those shown before."""


class Mistakes(Output):
    mistakes: list[Mistake]
    """Among all the items shown so far, the latest first."""


@section.operation("GET /projects/<name>/quality", measures.Quality)
@managers
def get_quality(name: str) -> measures.Quality:
    """Measure agreement and gold accuracy, person by person and as a whole."""
    return measures.quality(site(), actor(), name)


@section.operation("GET /projects/<name>/sources", Judgment)
@viewers
def judge_sources(name: str) -> Judgment:
    """Score each source of guesses, and compare them in pairs."""
    return sources.judge_sources(site(), actor(), name)


@section.operation("POST /projects/<name>/sources/mistakes", Mistakes)
@managers
def show_mistakes(name: str, body: MoreMistakes) -> Document:
    """Show where a source goes wrong. No later source is scored on these items."""
    sources.show_more(site(), actor(), name, body.source, body.more)
    found = sources.shown_mistakes(site(), actor(), name, body.source)
    return {"mistakes": [one.document for one in found]}


@section.operation("POST /projects/<name>/rulings")
@managers
def rule(name: str, body: Rulings) -> None:
    """Fix labels, over any answer or inferred label."""
    curation.rule(site(), actor(), name, body.labels)


@section.operation("POST /projects/<name>/gold")
@managers
def make_gold(name: str, body: Gold) -> None:
    """Rule on items, and use them as gold questions."""
    curation.make_gold(site(), actor(), name, body.labels)


@section.operation("POST /projects/<name>/gold/retire")
@managers
def retire_gold(name: str, body: Ids) -> None:
    """Stop asking items as gold questions. Their labels stay."""
    curation.retire_gold(site(), actor(), name, body.ids)


@section.operation("POST /projects/<name>/skipped/put-back")
@managers
def put_back(name: str, body: IdsOrAll) -> None:
    """Offer skipped items again to the people who skipped them."""
    curation.put_back(site(), actor(), name, body.ids)


@section.operation("POST /projects/<name>/requests", curation.Sent)
@managers
def send_to_be_asked(name: str, body: Ids) -> curation.Sent:
    """Put items before annotators next, whether they have a label or not.

    Ruled and gold items are left out. It is refused with 409 if the budget cannot pay.
    """
    return curation.send_to_be_asked(site(), actor(), name, body.ids)


@section.operation("POST /projects/<name>/settle", Settled)
@managers
def settle_stranded(name: str) -> Document:
    """Let the answers given decide the started items that the team or the budget cannot finish."""
    return {"items": curation.settle_stranded(site(), actor(), name)}


@section.operation("PUT /projects/<name>/vouch")
@managers
def vouch_for_imports(name: str) -> None:
    """Count the labels imported so far as answers, which the guarantee does not check."""
    curation.vouch_for_imports(site(), actor(), name)


@section.operation("DELETE /projects/<name>/vouch")
@managers
def stop_vouching(name: str) -> None:
    """Have every imported label checked like an inferred one again."""
    curation.vouch_for_imports(site(), actor(), name, vouched=False)


@section.operation("GET /projects/<name>/set-aside/<user>", effects.Effect)
@managers
def preview_set_aside(name: str, user: str) -> effects.Effect:
    """See what setting one person's answers aside would do. Nothing changes."""
    return effects.effect_of_setting_aside(site(), actor(), name, user)


@section.operation("PUT /projects/<name>/set-aside/<user>")
@managers
def set_aside(name: str, user: str) -> None:
    """Leave one person's answers out of every label. The budget stays spent."""
    curation.set_aside(site(), actor(), name, user)


@section.operation("DELETE /projects/<name>/set-aside/<user>")
@managers
def restore_answers(name: str, user: str) -> None:
    """Count a person's answers again."""
    curation.set_aside(site(), actor(), name, user, aside=False)
