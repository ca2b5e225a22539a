"""The job that reads answers given elsewhere, worker by worker."""

from labeler.pools.labels.answer_files import read_answers
from labeler.service import audit_log
from labeler.service.events import Action
from labeler.service.importing import pool_rows
from labeler.service.items.known import project_items
from labeler.service.jobs import claims
from labeler.service.jobs.work import Work
from labeler.service.labels import log
from labeler.service.labels.workers import worker_numbers
from labeler.service.project_view import view
from labeler.service.text import checked_name
from labeler.store.states import EntryKind
from labeler.wording import counted


def import_answers(work: Work) -> None:
    """File: answers. None counts until the entry that follows them all, so it is all or nothing."""
    site, project = work.site, work.project()
    found = read_answers(work.files["answers"], project_items(site, project), work.reading(project))
    workers = dict.fromkeys(name for _, name in found.labels)
    with site.database.read() as session:
        numbers = worker_numbers(session, project.id)
    for name in workers:
        numbers.setdefault(checked_name(name, "A worker's name"), -1 - len(numbers))
    with view(site, project.id) as seen:
        earlier = seen.ledger.tally.imported_answers()
    entries = [
        {"row": row, "label": label, "subject": numbers[name], "note": name}
        for (row, name), label in found.labels.items()
        if earlier.get((row, numbers[name])) != label
    ]
    notes = found.notes
    if same := len(found.labels) - len(entries):
        notes.append(f"{counted(same, 'answer was', 'answers were')} here already.")

    pool_rows.write_entries(work, EntryKind.IMPORTED_ANSWER, entries)
    with site.database.write() as session:
        (project, job), now = work.claim.lock(session), site.now()
        items = len({row for row, _ in found.labels})
        result = {"imported_answers": len(entries), "items": items, "workers": len(workers)}
        claims.finish(job, result | {"notes": notes})
        if entries:
            end = {"subject": len(entries)}
            log.append(session, project, now, work.actor, EntryKind.ANSWERS_IMPORTED, [end])
            detail = f"{counted(len(entries), 'answer')} by {counted(len(workers), 'worker')}"
            audit_log.record(session, now, work.actor, Action.ANSWERS_IMPORTED, detail, project)
