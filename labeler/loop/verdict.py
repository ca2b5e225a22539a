"""The one place that decides whether a project is stable, and says why."""

import math
from collections.abc import Sequence
from dataclasses import replace

from labeler.advice import KEEP_GOING, STABLE, Advice, Agreement, GuaranteeFigures, Reason
from labeler.batch import Verdict
from labeler.goals.goal import Findings, Goal
from labeler.guarantee.evaluation import Guarantee
from labeler.guarantee.freeze import CONFIDENCE
from labeler.loop.outlook import Outlook
from labeler.targets.choice import ACCURACY
from labeler.targets.recall import Recall
from labeler.voting.standard import name_of
from labeler.wording import counted, quoted


def is_stable(goal: Goal, findings: Findings) -> bool:
    if batch := findings.guarantee.batch:  # A diagram is of the whole pool, so none is awaited.
        if batch.is_finished:
            return True
        findings = replace(findings, shape=())
    return not findings.guarantee.test_items_awaited and goal.is_met(findings)


def turns_on_shape(goal: Goal, findings: Findings) -> bool:
    """Whether the boundary's shape could decide the verdict. This does not read the shape."""
    either = (replace(findings, shape=[Reason(text="", ok=ok)]) for ok in (True, False))
    return len({is_stable(goal, one) for one in either}) > 1


def verdict_of(
    goal: Goal, guarantee: Guarantee, classes: Sequence[str], shares: dict[str, float]
) -> Verdict:
    """Of the guarantee's batch."""
    reasons = _reasons(goal, Findings(guarantee), Outlook(), classes)
    text = " ".join(reason["text"] for reason in reasons)
    return Verdict(
        question=None, text=text, guarantee=figures_of(guarantee, classes), shares=shares
    )


def as_sealed(advice: Advice, verdict: Verdict) -> Advice:
    """Once the last batch is sealed, nothing that happens later changes what was shown of it."""
    figures, why = verdict["guarantee"], verdict["text"]
    return Advice(
        verdict=STABLE,
        headline=f"Stable, no batch is waiting. {why}",
        reasons=[Reason(text=why, ok=figures["holds"])],
        guarantee=figures,
        at=advice.at,
        suggestions=advice.suggestions,
        agreement=advice.agreement,
        no_shape=advice.no_shape,
        brief=why,
    )


def advise(
    goal: Goal, findings: Findings, outlook: Outlook, classes: Sequence[str], labels: int
) -> Advice:
    """`labels` is how many items have one. The shape is the outlook's."""
    findings, guarantee = replace(findings, shape=outlook.shape), findings.guarantee
    if guarantee.batch:
        findings = replace(findings, shape=())
    stable = is_stable(goal, findings)
    reasons, on_agreement = _reasons(goal, findings, outlook, classes), []
    unmet = [reason["text"] for reason in reasons if not reason["ok"]]
    brief = goal.headline(findings, reasons) if stable else unmet[:1]
    if goal.promises_labels and not guarantee.is_certain:
        brief += _notes(outlook, guarantee.holds)
        on_agreement = _agreement_notes(outlook.agreement, guarantee.holds)
    why = " ".join(brief + on_agreement)
    return Advice(
        verdict=STABLE if stable else KEEP_GOING,
        headline=f"{'Stable, you can stop' if stable else 'Keep going'}: {why[0].lower()}{why[1:]}",
        reasons=reasons,
        guarantee=figures_of(guarantee, classes),
        at=labels,
        forecast=outlook.forecast,
        classes=outlook.classes,
        suggestions=outlook.suggestions,
        agreement=outlook.agreement,
        largest_class=outlook.largest_class,
        no_shape=outlook.no_shape,
        unseen_share=outlook.unseen_share,
        bought=goal.is_bought(findings),
        brief=" ".join(brief),
        goal=goal.targets.goal,
        promises_labels=goal.promises_labels,
    )


def figures_of(guarantee: Guarantee, classes: Sequence[str]) -> GuaranteeFigures:
    overall = guarantee.bounds.get(ACCURACY)
    amount = int if overall and overall.target.loss_steps == 1 else float
    figures: GuaranteeFigures = {
        "holds": guarantee.holds,
        "confidence": CONFIDENCE,
        "standard": name_of(guarantee.standard),
        "standard_answers": guarantee.standard,
        "target_accuracy": overall.target.level if overall else None,
        "accuracy_at_least": overall.at_least if overall else None,
        "wrong_at_most": amount(overall.loss) if overall else None,
        "wrong_allowed": amount(overall.allowed) if overall else None,
        "wrong_found": amount(overall.found) if overall else None,
        "freeze": guarantee.number or None,
        "draws": guarantee.draws,
        "unanswered_draws": guarantee.gaps,
        "recall": {
            classes[bound.target.label]: {
                "target": bound.target.level,
                "holds": bound.holds,
                "at_least": bound.at_least,
                "answered": bound.certain,
                "missing_at_most": math.floor(bound.loss + 1e-9),
            }
            for bound in guarantee.bounds.values()
            if isinstance(bound.target, Recall)
        },
    }
    if guarantee.batch:
        figures["batch"] = guarantee.batch.name
    return figures


def of_its_batch(guarantee: Guarantee, sentence: str) -> str:
    """So that nobody takes what is said of one batch for a claim about the whole project."""
    if guarantee.batch is None:
        return sentence
    return f"In the batch {quoted(guarantee.batch.name)}, {sentence[0].lower()}{sentence[1:]}"


def _reasons(
    goal: Goal, findings: Findings, outlook: Outlook, classes: Sequence[str]
) -> list[Reason]:
    reasons, guarantee = [], findings.guarantee
    # Where people have differed, an export may outweigh some answers, so it still needs the claim.
    agreement = outlook.agreement
    if not guarantee.is_certain or (agreement and agreement["confusions"]):
        reasons = goal.reasons(findings, classes)
    if not reasons and (guarantee.batch or not guarantee.test_items_awaited):
        reasons = [Reason(text="Every item is answered.", ok=True)]
    reasons = [Reason(text=of_its_batch(guarantee, one["text"]), ok=one["ok"]) for one in reasons]
    if guarantee.is_preparing and not all(reason["ok"] for reason in reasons):
        text = "The items are still being prepared. Answers already teach the model, and the "
        reasons.insert(
            0, Reason(text=text + "checks begin once it can label every item.", ok=False)
        )
    if awaited := guarantee.test_items_awaited:
        text = f"The test set still needs answers for {counted(awaited, 'item')}."
        reasons.append(Reason(text=text, ok=False))
    return reasons


def _notes(outlook: Outlook, holds: bool) -> list[str]:
    notes = []
    if largest := outlook.largest_class:
        notes.append(
            f"Labeling everything {quoted(largest)} would probably meet the accuracy target too, "
            "so set a recall target for the class that you are looking for."
        )
    if outlook.copies_differ and not holds:
        differ = counted(outlook.copies_differ, "answer differs", "answers differ")
        notes.append(f"The features cannot tell some items apart: {differ} from that of a copy.")
    return notes


def _agreement_notes(agreement: Agreement | None, holds: bool) -> list[str]:
    notes = []
    if agreement and agreement["chose_consensus"] and not holds:
        notes.append(
            f"Two answers agreed on {agreement['agreed']} of {agreement['repeats']} items that "
            "were asked again, so the guarantee goes by the majority of three answers. A check "
            f"takes about {agreement['answers_per_check']:.1f} answers in place of one."
        )
    if agreement and (offered := agreement["meaningful_target"]):
        notes.append(
            f"Other people's answers would give the same label to only about "
            f"{agreement['repeatability']:.0%} of the items, so a target above {offered:.0%} "
            "mostly buys agreement with these particular answers."
        )
    return notes
