"""How good the answers are, and a manager's word on labels and annotators."""

from apiflask import Schema

from labeler.service.quality import curation, effects, measures
from labeler.web.api.conventions.fields import flag, many, mapping, number, one, text, whole
from labeler.web.api.conventions.paging import Document
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers

section = Section("quality", "Agreement, rulings, gold questions, and asking again.")


class Score(Schema):
    correct = whole()
    checked = whole()


class AnnotatorQuality(Schema):
    name = text()
    simulated = flag()
    imported = flag("A worker whose answers came in a file.")
    set_aside = flag()
    answers = whole()
    skips = whole()
    median_seconds = number(null=True)
    agreement = one(Score, "With most of the others who answered the same item.")
    gold = one(Score)
    weight = number("Of the person's vote, where someone without a record has 1.")
    concern = text("Why the person stands out as worse than the others.", null=True)


class Confusion(Schema):
    classes = many(text())
    items = whole()


class Quality(Schema):
    annotators = many(AnnotatorQuality)
    alpha = number("Krippendorff's.", null=True)
    compared_items = whole("How many items several people answered.")
    unanimous_items = whole()
    confusions = many(Confusion, "The pairs of classes that most often meet on one item.")
    gold_items = whole()
    single_accuracy = one(Score, "Of single answers, given a truth.", null=True)
    settled_accuracy = one(Score, "Of the labels that votes settled, given a truth.", null=True)


class Rulings(Schema):
    labels = mapping(text(null=True), "Labels by item id. Null withdraws a ruling.")


class Gold(Schema):
    labels = mapping(text(), "Labels by item id.")


class Ids(Schema):
    ids = many(text(), "Item ids.")


class Sent(Schema):
    items = whole("How many wait to be asked. Ruled and gold items are left out.")
    answers = whole("How much of the budget they will take.")


class Effect(Schema):
    person = text()
    answers = whole()
    labeled_before = whole()
    labeled_after = whole()
    changed = whole("Labels that become another class.")
    lost = whole("Labeled items that then are tied, or have no answer.")
    on_one_answer = whole("Labels that several people gave, and that then rest on one.")
    tied_before = whole()
    tied_after = whole()
    people_left = whole("On the team.")


class Settled(Schema):
    items = whole()


class IdsOrAll(Schema):
    ids = many(text(), "Item ids. Left out, it means every skipped item.", optional=True)


@section.operation("GET /projects/<name>/quality", Quality)
@managers
def get_quality(name: str) -> measures.Quality:
    """Measure agreement and gold accuracy, person by person and as a whole."""
    return measures.quality(site(), actor(), name)


@section.operation("POST /projects/<name>/rulings", body=Rulings)
@managers
def rule(name: str, body: Document) -> None:
    """Fix labels, over any answer or inferred label."""
    curation.rule(site(), actor(), name, body["labels"])


@section.operation("POST /projects/<name>/gold", body=Gold)
@managers
def make_gold(name: str, body: Document) -> None:
    """Rule on items, and use them as gold questions."""
    curation.make_gold(site(), actor(), name, body["labels"])


@section.operation("POST /projects/<name>/gold/retire", body=Ids)
@managers
def retire_gold(name: str, body: Document) -> None:
    """Stop asking items as gold questions. Their labels stay."""
    curation.retire_gold(site(), actor(), name, body["ids"])


@section.operation("POST /projects/<name>/skipped/put-back", body=IdsOrAll)
@managers
def put_back(name: str, body: Document) -> None:
    """Offer skipped items again to the people who skipped them."""
    curation.put_back(site(), actor(), name, body.get("ids"))


@section.operation("POST /projects/<name>/requests", Sent, body=Ids)
@managers
def send_to_be_asked(name: str, body: Document) -> curation.Sent:
    """Put items before annotators next, whether they have a label or not.

    It is refused with 409 if the budget cannot pay for them.
    """
    return curation.send_to_be_asked(site(), actor(), name, body["ids"])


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


@section.operation("GET /projects/<name>/set-aside/<user>", Effect)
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
