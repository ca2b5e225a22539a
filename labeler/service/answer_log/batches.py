"""A project's batches as the loop sees them, and the labels that the sealed ones were given."""

from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.batches.delivery import Delivery
from labeler.evidence import Batch
from labeler.label_space import LabelSpace
from labeler.service import arrays
from labeler.service.lineage import Lineage
from labeler.store import models
from labeler.store.models import Project


def batch_of(project: Project) -> Batch | None:
    """None unless its items come in batches."""
    if (batch := project.batch).name is None:
        return None
    unlike = tuple(batch.about.get("unlike", ()))
    return Batch(batch.name, batch.rows, unlike, batch.finished_at is not None)


def is_being_checked(project: Project, row: int) -> bool:
    """Whether the item's batch, if it has one, is the one that people are asked about."""
    batch = project.batch
    return batch.name is None or (batch.finished_at is None and row in batch.rows)


def all_batches(session: Session, project: Project) -> list[models.Batch]:
    """In the order in which they are checked. Those that are not imported yet come last."""
    named = select(models.Batch).where(models.Batch.name.is_not(None))
    found = session.scalars(named.filter_by(project_id=project.id))
    return sorted(found, key=lambda one: (one.first_row is None, one.first_row or 0, one.number))


def delivery_version(batch: models.Batch, project: Project) -> str | None:
    """That of its arrays for the project's question, if it was sealed with any."""
    sealed = batch.about.get("questions", {}).get(str(project.question.number))
    return str(sealed["arrays"]) if sealed else None


def load_delivery(session: Session, batch: models.Batch, project: Project) -> Delivery:
    """Its labels go by the classes as they were when it was sealed."""
    version = delivery_version(batch, project)
    return Delivery.from_arrays(arrays.load(session, project.id, arrays.SEALED, version))


def in_todays_classes(
    delivery: Delivery, batch: models.Batch, project: Project, space: LabelSpace
) -> Delivery:
    lineage = Lineage.of(project)
    codes = batch.about["questions"][str(project.question.number)]["codes"]
    table = [lineage.place(code) for code in codes]
    labels, said = (space.all_mapped(one, table) for one in (delivery.labels, delivery.said))
    return replace(delivery, labels=labels, said=said)
