"""The ledger on logs that are written by hand, and on real crowds' answers."""

from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks import crowd
from labeler.evidence import LabelArrays
from labeler.service.answer_log import entries
from labeler.service.answer_log.ledger import Ledger
from labeler.store.models import Entry
from labeler.store.states import EntryKind

ANN, BO, CY = 1, 2, 3


class Log:
    def __init__(self, required):
        self.ledger = Ledger()
        self.tally = self.ledger.tally
        self.add(entries.Require(required))

    def add(self, entry):
        entry.position = self.ledger.position + 1
        self.ledger.extend([entry])

    def answer(self, row, *labels, first=ANN):
        """By one person after another. Gives the last query."""
        for user, label in enumerate(labels, first):
            query = self.ledger.position
            self.add(entries.Answer(user_id=user, query_id=query, row=row, label=label))
        return query


def test_the_remaining_votes_decide_when_someone_is_set_aside():
    log = Log(3)
    for row, labels in enumerate([(0, 0, 1), (0, 1, 1), (0, 1, 2), (1,)]):
        log.answer(row, *labels)
    log.answer(3, 1, first=CY)
    log.add(entries.SetAside(CY))
    assert (log.tally.labels, [*log.tally.tied], log.tally.unsettled) == ({0: 0}, [1, 2], {3: 2})
    log.add(entries.Restore(CY))
    assert (log.tally.labels, [*log.tally.tied], log.tally.unsettled) == ({0: 0, 1: 1}, [2], {3: 1})


def test_asking_stops_once_people_with_a_record_agree_and_resumes_if_one_thinks_again():
    log = Log(3)
    log.answer(0, 0, 0)
    assert log.tally.unsettled == {0: 1}
    for row in range(1, 30):
        log.answer(row, *[row % 2] * 3)
    query = log.answer(30, 1, 1)
    assert log.tally.labels[30] == 1 and 30 not in log.tally.unsettled
    log.add(entries.Change(user_id=BO, query_id=query, row=30, label=0))
    assert 30 not in log.tally.labels and log.tally.unsettled[30] == 1


def test_an_undo_leaves_the_evidence_as_if_the_answer_had_not_been_and_the_old_list_alone():
    log, without = Log(1), Log(1)
    queries = [log.answer(row, row % 2) for row in range(5)]
    for row in (0, 1, 3, 4):
        without.answer(row, row % 2)
    old = log.tally.evidence
    log.add(entries.Undo(user_id=ANN, query_id=queries[2], row=2))
    assert (log.tally.evidence, len(old)) == (without.tally.evidence, 5)


def test_a_settled_item_stays_so_through_a_higher_setting_and_a_change():
    log = Log(1)
    query = log.answer(0, 0)
    log.add(entries.Require(3))
    log.add(entries.Change(user_id=ANN, query_id=query, row=0, label=1))
    assert (log.tally.labels, log.tally.unsettled) == ({0: 1}, {})


def test_the_answers_of_an_import_that_was_cut_short_never_count():
    log = Log(1)
    log.add(entries.ImportedAnswer(row=0, label=0, worker=-1))
    assert not log.tally.labels
    log.add(entries.ImportedAnswer(row=1, label=1, worker=-1))
    log.add(entries.AnswersImported(1))
    assert (log.tally.labels, log.tally.source(1)) == ({1: 1}, "imported")


@pytest.mark.parametrize("kind", EntryKind)
def test_each_kind_has_a_type_that_reads_what_it_writes(kind):
    stored = {column.key: f"its {column.key}" for column in Entry.__table__.columns}
    entry = entries.from_columns(SimpleNamespace(**stored | {"kind": kind, "tags": None}))
    assert entry.kind == kind and entries.to_columns(entry).items() <= stored.items()


@pytest.mark.parametrize(("name", "dawid_skene"), [("dog", 0.8426), ("duck", 0.8889)])
def test_real_crowds_are_labeled_as_well_as_by_crowd_kit(data, name, dawid_skene):
    answers = crowd.Crowd.read(data, name)
    assert answers.accuracy(crowd.imported(answers)) >= dawid_skene - 0.005


def test_half_of_the_dog_answers_do_as_well_as_a_majority_of_all(data):
    dogs = crowd.Crowd.read(data, "dog")
    runs = [crowd.asked_as_needed(dogs, seed) for seed in range(3)]
    assert max(spent for _, spent in runs) <= len(dogs.answers) / 2
    assert sum(dogs.accuracy(labels) for labels, _ in runs) / 3 >= 0.8092  # crowd-kit's


def test_a_new_class_leaves_every_label_unverified_until_it_is_answered_afresh():
    log = Log(2)
    log.answer(0, 0, 0)
    last = log.answer(1, 1, 1)
    log.answer(2, 0, 1)
    log.answer(3, 0)
    log.add(entries.Ruling(4, 1))
    log.add(entries.Gold(5, 0))
    log.add(entries.ImportedLabel(6, 1))
    log.add(entries.Vouch())
    labels, steps = dict(log.tally.labels), len(log.tally.evidence)

    def certain():
        known = LabelArrays.of(7, log.tally.evidence)
        assert set(np.flatnonzero(known.unverified >= 0)) == log.tally.guessed
        return np.flatnonzero(known.answers >= 0).tolist()

    log.add(entries.LabelsOutdated())
    assert (log.tally.labels, len(log.tally.evidence), certain()) == (labels, steps, [])
    assert not (log.tally.tied or log.tally.unsettled or log.tally.gold or log.tally.suggested)
    log.answer(0, 2)
    assert (log.tally.labels[0], log.tally.unsettled) == (0, {0: 1}), "no old vote makes up two"
    log.answer(0, 2, first=BO)
    log.add(entries.Vouch())
    log.add(entries.Undo(user_id=BO, query_id=last, row=1))
    log.add(entries.SetAside(CY))
    assert (log.tally.labels, certain()) == ({0: 2, 4: 1, 5: 0, 6: 1}, [0, 5, 6])
    assert log.tally.outdated == {4}
