"""One label for an item that another tool's file gives several annotations."""

import json
from collections import Counter
from collections.abc import Sequence

from labeler.pools.labels.class_names import class_key


def vote(annotations: Sequence[Sequence[str]], multilabel: bool) -> str | None:
    """The label's cell, from what each annotation chose: "" if none did, None if undecided."""
    return _on_tags(annotations) if multilabel else _on_a_class(list(filter(None, annotations)))


def _on_a_class(chosen: Sequence[Sequence[str]]) -> str | None:
    """The class that most annotations chose alone."""
    if not chosen:
        return ""
    keys = [tuple(map(class_key, own)) for own in chosen]
    (best, most), *others = Counter(keys).most_common(2)
    is_tied = others and others[0][1] == most
    return None if is_tied or len(best) > 1 else chosen[keys.index(best)][0]


def _on_tags(annotations: Sequence[Sequence[str]]) -> str | None:
    """Tag by tag, as a list. An annotation that chooses nothing says "no tags"."""
    chosen = [{class_key(tag): tag for tag in own} for own in annotations]
    spellings = {key: tag for own in chosen for key, tag in own.items()}
    leads = {key: 2 * sum(key in own for own in chosen) - len(chosen) for key in spellings}
    if not chosen or 0 in leads.values():
        return None if chosen else ""
    return json.dumps([spellings[key] for key in leads if leads[key] > 0], ensure_ascii=False)
