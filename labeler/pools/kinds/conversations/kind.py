"""Conversations are shown as turns, and measured by the last reply, its request, and the rest."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.features.sections import Section, text_columns
from labeler.pools.items import Items
from labeler.pools.kinds.base import UnreadableError
from labeler.pools.kinds.conversations.messages import (
    ASSISTANT,
    CALL,
    SYSTEM,
    USER,
    Turn,
    decoded,
    turns_in,
)
from labeler.pools.kinds.texts.kind import Texts
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Transform
from labeler.pools.tables.layout import mean_words
from labeler.pools.tables.roles import stated_roles
from labeler.pools.tables.table import Table
from labeler.wording import counted, quoted

_CELLS_TO_JUDGE_BY = 50
_SENTENCE_WORDS = 3
_MOST_NAMED = 200
_SYSTEM_COLUMN = re.compile(
    r"(.*\.)?(system([ _]?(prompt|message|instruction)s?)?|tools|functions)", re.IGNORECASE
)
_EARLIER_WEIGHT = 0.3
_OVERTAKEN_WEIGHT = 0.5
"""Of the last reply and its request, where the user has spoken again since."""
_LEFT_OUT = "[…]"


class Conversations(Texts):
    name = noun = "conversation"
    featurizers = {}
    has_prose = has_grid = False
    holds_json = True

    def prepared(self, items: Items, options: ReadOptions) -> Items:
        """Columns of messages are texts, whatever their names. Damaged rows are left out."""
        table = items.table
        if not (found := [at for at in range(len(table.header)) if _holds_messages(table, at)]):
            return items
        stated = stated_roles(table, options)
        usual = "text" if options.text_column is None else "shown"
        columns = [at for at in found if stated.get(at, usual) == "text"]
        causes: dict[int, str] = {}
        for at in columns:
            for row, cell in enumerate(table.cells(at)):
                try:
                    turns_in(cell)
                except UnreadableError as error:
                    causes.setdefault(row, str(error))
        known = dict.fromkeys(columns, "text") | items.known
        return replace(items, table=_without(table, causes) if causes else table, known=known)

    def claims(self, items: Items) -> bool:
        return any(_holds_messages(items.table, at) for at in items.having("text"))

    def fit(self, items: Items) -> Transform:
        """What each text column holds, so that later items are cut alike."""
        held = [
            self.name if _holds_messages(items.table, at) else SYSTEM if is_system else "text"
            for at in items.having("text")
            for is_system in [_SYSTEM_COLUMN.fullmatch(items.table.header[at])]
        ]
        return {"text_columns": np.array(held)}

    def sections(self, items: Items, transform: Transform) -> list[Section]:
        table = items.table
        held = dict(zip(items.having("text"), transform["text_columns"].tolist(), strict=True))
        prompts = [table.cells(at) for at in held if held[at] == SYSTEM]
        sections = text_columns(items, [at for at in held if held[at] == "text"])
        for at in (at for at in held if held[at] == self.name):
            each = []
            for row, cell in enumerate(table.cells(at)):
                try:
                    turns = [Turn(SYSTEM, "", one[row]) for one in prompts] + turns_in(cell)
                except UnreadableError as error:
                    raise InputError(
                        f"{table.place(row)} has no conversation in column "
                        f"{quoted(table.header[at])}: {error}."
                    ) from None
                each.append(_parts(turns))
            for place, parts in enumerate(zip(*each, strict=True)):
                weights = [weight * bool(text.strip()) for text, weight in parts]
                sections.append(Section([(text,) for text, _ in parts], weights, place == 3))
        return sections

    def turns(self, cell: str, column: str = "") -> list[Turn]:
        """Empty for the cell of another column. One of system prompts or tools is a turn too."""
        if _SYSTEM_COLUMN.fullmatch(column) and cell.strip():
            return [Turn(SYSTEM, column.capitalize(), cell)]
        try:
            return turns_in(cell)
        except UnreadableError:
            return []

    def last_exchange(self, turns: list[Turn]) -> int:
        """Where the request starts that the last reply answers."""
        return _last_run(turns, USER, _last_run(turns, ASSISTANT, len(turns)).start).start or 0

    def readable(self, text: str) -> str:
        """From the user's last turn on, since conversations often open alike."""
        if not (turns := self.turns(text)):
            return text
        start = _last_run(turns, USER, len(turns)).start or 0
        said = [turn for turn in turns[start:] if turn.side in (USER, ASSISTANT)] or turns
        return " → ".join(" ".join(turn.text.split()) for turn in said)

    def for_a_model(self, text: str, room: int) -> tuple[str, bool]:
        """To fit, the longest turns lose their middle, and then the first are left out."""
        if not (turns := self.turns(text)) or room <= len(_LEFT_OUT):
            return super().for_a_model(text, room)
        if len(whole := _transcript(turns)) <= room:
            return whole, False
        last = self.last_exchange(turns)
        longest = max(len(turn.text) for turn in turns)
        while len(whole) > room and longest > room // 20:
            longest = longest * 3 // 4
            whole = _transcript(
                [_shortened(one, longest * (1 if at < last else 4)) for at, one in enumerate(turns)]
            )
        return (whole if len(whole) <= room else _LEFT_OUT + whole[len(_LEFT_OUT) - room :]), True

    def searched_as(self, text: str) -> list[str]:
        spellings = [json.dumps(text, ensure_ascii=is_ascii)[1:-1] for is_ascii in (False, True)]
        return list(dict.fromkeys([text, *spellings]))

    def exported(self, text: str) -> Any:
        if text.strip():
            with suppress(UnreadableError, TypeError, ValueError):
                turns_in(text)
                json.dumps(value := decoded(text), allow_nan=False, ensure_ascii=False).encode()
                return value
        return text


def _holds_messages(table: Table, at: int) -> bool:
    """Whether half of the column's cells do, the blank ones aside.

    A list of payments has a `from` and a `value` too, but no known speaker and no sentence.
    """
    if table.columns[at].type != pa.string():
        return False
    whole = damaged = 0
    is_talk = False
    for cell in table.sample(at, _CELLS_TO_JUDGE_BY):
        try:
            turns = turns_in(cell)
        except UnreadableError:
            damaged += 1
            continue
        whole += bool(turns)
        is_talk = is_talk or any(
            turn.has_known_speaker or mean_words([turn.text]) >= _SENTENCE_WORDS for turn in turns
        )
    return is_talk and whole >= damaged


def _without(table: Table, causes: dict[int, str]) -> Table:
    at, notes = table.named("id"), []
    for cause in dict.fromkeys(causes.values()):
        rows = sorted(row for row in causes if causes[row] == cause)
        names = [
            f"{table.unit} {table.lines[row]}"
            + ("" if at is None else f", id {quoted(table.cell(row, at))}")
            for row in rows
        ]
        notes.append(
            f"Left out {counted(len(rows), 'damaged conversation')} ({cause}): "
            f"{'; '.join(names[:_MOST_NAMED])}{' and more' * (len(rows) > _MOST_NAMED)}."
        )
    kept = np.setdiff1d(np.arange(len(table)), list(causes))
    if not len(kept):
        raise InputError(" ".join([f"{table.name} has no row that can be read.", *notes]))
    return replace(table.take(kept), notes=table.notes + notes, damaged=notes)


def _last_run(turns: list[Turn], side: str, before: int | None) -> slice:
    """The last turns of the user, or of all who answer them, that end by `before`."""
    sides = (USER,) if side == USER else (ASSISTANT, CALL)
    ends = [at + 1 for at, turn in enumerate(turns[:before]) if turn.side in sides]
    if not ends:
        return slice(None, 0)
    start = ends[-1]
    while start and (turns[start - 1].side == USER) == (side == USER):
        start -= 1
    return slice(start, ends[-1])


def _parts(turns: list[Turn]) -> list[tuple[str, float]]:
    """Four texts with their weights: the rest, an earlier request, the user's last turn, the reply.

    The second is blank unless the user has spoken again since the reply to it.
    """
    places = range(len(turns))
    replying, asking = (_last_run(turns, side, len(turns)) for side in (ASSISTANT, USER))
    reply = [at for at in places[replying] if turns[at].side in (ASSISTANT, CALL)]
    is_overtaken = bool(reply) and replying.stop < asking.stop
    answered = places[_last_run(turns, USER, replying.start)] if is_overtaken else range(0)
    rest = sorted(set(places) - {*reply, *answered, *places[asking]})
    weight = _OVERTAKEN_WEIGHT if is_overtaken else 1
    parts = (rest, _EARLIER_WEIGHT), (answered, weight), (places[asking], 1), (reply, weight)
    return [("\n\n".join(turns[at].text for at in own), weight) for own, weight in parts]


def _transcript(turns: list[Turn]) -> str:
    """Further lines are indented, so that no text can pass for another turn."""
    return "\n\n".join(f"{one.heading}: {one.text}".replace("\n", "\n  ") for one in turns)


def _shortened(turn: Turn, most: int) -> Turn:
    if len(turn.text) <= most:
        return turn
    return turn._replace(text=f"{turn.text[: most // 2]} {_LEFT_OUT} {turn.text[-most // 2 :]}")


KIND = Conversations()
