"""What the tests in Chromium read back from their project."""

from labeler.service.labeling import answers


def saved(site, person):
    """Oldest first."""
    return [(r.item.id, r.label) for r in answers.recent_replies(site, person, "disc")][::-1]
