"""Imports are applied, cut short and undone in any order, against a literal model."""

import random
from contextlib import closing, suppress
from itertools import count

import pytest

from labeler.service.changing import taking_back
from labeler.service.importing import commit
from labeler.service.installation import Installation
from labeler.service.jobs import claims
from labeler.service.jobs.requests import INLINE_CLAIM_SECONDS
from labeler.service.project_view import view
from labeler.store.items import id_array
from tests.service.changing.conftest import lines_of

FIRST_ITEMS, ALL_ITEMS = 8, 16
LABELS = ["shirt", "coat", "footwear", "none of these"]


class Killed(BaseException):
    """Nothing is cleared up after it."""


def expected(answered, imports):
    """Each item's label or None, from the imports in force, oldest first."""
    items, labels, gold, votes = set(range(FIRST_ITEMS)), dict(answered), set(), {}
    for kind, file in imports:
        for item, label in file.items():
            if kind == "items":
                items.add(item)
                if label:
                    labels.setdefault(item, label)
            elif kind == "gold":
                labels[item] = label
                gold.add(item)
            elif kind == "labels" or votes.get(item) != label:
                if kind == "answers":
                    votes[item] = label
                if item not in gold and item not in answered:
                    labels[item] = label
    return {item: labels.get(item) for item in items}


def actual(site, project_id):
    with view(site, project_id) as seen:
        tally, classes = seen.ledger.tally, seen.project.question.classes
        return {
            int(id_[1:]): classes[tally.labels[row]] if row in tally.labels else None
            for row, id_ in enumerate(id_array(seen.session, seen.project).to_pylist())
            if row not in tally.removed
        }


def bring(shop, kind, file):
    if kind == "items":
        header, *lines = lines_of([*file]).splitlines()
        rows = (f"{line},{label or ''}" for line, label in zip(lines, file.values(), strict=True))
        shop.run("add-items", "pool", "\n".join([f"{header},label", *rows]), label_column="label")
    elif kind == "answers":
        rows = (f"i{item},w{item % 2},{label}" for item, label in file.items())
        shop.run("import-answers", "answers", "\n".join(["item,worker,answer", *rows]))
    else:
        rows = (f"i{item},{label}" for item, label in file.items())
        shop.run("import-labels", "labels", "\n".join(["id,label", *rows]), gold=kind == "gold")


def cut_short(patch, draw):
    """Fail at one of the job's writes, or at the very end of its last."""
    error, writes, last = draw.choice([OSError, Killed]), count(), draw.randrange(5)
    lock = claims.Claim.lock

    def fail(*_):
        raise error

    patch.setattr(claims, "finish", fail)
    patch.setattr(claims.Claim, "lock", lambda *own: (fail if next(writes) == last else lock)(*own))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_the_labels_are_those_of_the_imports_in_force(site, clock, open_shop, monkeypatch, seed):
    monkeypatch.setattr(commit, "ROWS_AT_ONCE", 2)
    monkeypatch.setattr(commit, "_give_way", lambda _: None)
    draw, shop, in_force = random.Random(seed), open_shop(items=FIRST_ITEMS), {}
    answered = {int(one.item.id[1:]): shop.true(one.item.id) for one in shop.answer(2)}
    for step in range(40):
        present = sorted(expected(answered, in_force.values()))
        kind = draw.choice(["items", "items", "labels", "labels", "gold", "answers"])
        among, size = range(ALL_ITEMS) if kind == "items" else present, draw.randint(2, 8)
        labels = LABELS + [None] * 2 * (kind == "items")
        file = {item: draw.choice(labels) for item in draw.sample(among, size)}
        undone = draw.choice([*in_force]) if draw.random() < len(in_force) / 8 else None
        listed, classes = taking_back.imports(*shop.who), shop.project.question.classes

        with monkeypatch.context() as patch, suppress(OSError, Killed):
            if fails := draw.random() < 0.25:
                cut_short(patch, draw)
            shop.undo_import(undone) if undone else bring(shop, kind, file)
        now_listed = taking_back.imports(*shop.who)
        if fails:
            clock.advance(INLINE_CLAIM_SECONDS + 1)
            assert (now_listed, shop.project.question.classes) == (listed, classes)
        elif undone:
            del in_force[undone]
        elif len(now_listed) > len(listed):
            in_force[now_listed[0].id] = kind, file
        else:
            assert max(file) < FIRST_ITEMS and not any(file.values()), "it held nothing new"
        assert actual(site, shop.project.id) == expected(answered, in_force.values()), step

    with closing(Installation(site.home, site.database.url)) as restarted:
        assert actual(restarted, shop.project.id) == expected(answered, in_force.values())
