"""From a cell that holds a list of messages, in whoever's format, to turns."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from labeler.pools.kinds.base import UnreadableError
from labeler.pools.limits import MAX_MESSAGES

SYSTEM, USER, ASSISTANT = "system", "user", "assistant"
CALL, RESULT, THINKING = "call", "result", "thinking"

_LISTS = ("messages", "conversations", "conversation", "turns", "contents")
_SPEAKERS = ("role", "from", "speaker", "author", "sender")
_CONTENTS = ("content", "value", "text", "parts", "message", "utterance", "body")
_WRAPPERS = ("message", "data", "kwargs")
"""OpenAI's choices and LangChain hold each message one level down."""
_CALLS = ("tool_calls", "function_call")
_NAMES = {
    SYSTEM: "system developer",
    USER: "user human customer client prompter",
    ASSISTANT: "assistant gpt chatgpt model bot chatbot ai agent",
    CALL: "function_call tool_call",
    RESULT: "tool function observation ipython tool_response function_response",
}
_SIDES = {name: side for side, names in _NAMES.items() for name in names.split()}
_HEADINGS = {USER: "User", ASSISTANT: "Assistant", SYSTEM: "System", THINKING: "Reasoning"}
_HEADINGS |= {CALL: "Tool call", RESULT: "Tool result"}
_USUAL_NAMES = ("user", "human", "assistant", "gpt", "model")
_ATTACHMENTS = {"image": "picture", "audio": "sound", "video": "video", "file": "file"}
_ATTACHMENTS |= {"document": "document", "inline": "file", "redacted": "hidden reasoning"}
_START = re.compile(r"\s*[\[{]")


class Turn(NamedTuple):
    side: str
    """One of the six names above."""
    heading: str
    text: str

    @property
    def has_known_speaker(self) -> bool:
        return self.side not in (USER, ASSISTANT) or self.heading.lower().split(" (")[0] in _SIDES


def decoded(cell: str) -> Any:
    """From JSON, or from Python's spelling, in which pandas writes a list to a CSV file."""
    if not _START.match(cell):
        raise UnreadableError("no list of messages")
    try:
        try:
            return json.loads(cell, strict=False)
        except ValueError:
            with warnings.catch_warnings(action="ignore"):  # Of a backslash that escapes nothing.
                return ast.literal_eval(cell.strip().replace("}\n {", "}, {"))  # NumPy's arrays.
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise UnreadableError("cut short, or not valid JSON") from None


def turns_in(cell: str) -> list[Turn]:
    """Empty for a blank cell or an empty list. Anything else but messages is unreadable."""
    found = decoded(cell) if cell.strip() else []
    if isinstance(found, dict):
        system = [{"role": SYSTEM, "content": found[SYSTEM]}] if found.get(SYSTEM) else []
        inner = _first(found, _LISTS)
        found = [*system, *inner] if isinstance(inner, list) else None
    if not isinstance(found, list):
        raise UnreadableError("no list of messages")
    if len(found) > MAX_MESSAGES:
        raise UnreadableError(f"more than the limit of {MAX_MESSAGES:,} messages")
    turns: list[Turn] = []
    strangers: dict[str, str] = {}
    try:
        for message in found:
            turns += _joined(list(_turns_of(message, strangers)))
    except (TypeError, RecursionError):
        raise UnreadableError("a message that cannot be read") from None
    return [Turn(side, _encodable(heading), _encodable(text)) for side, heading, text in turns]


def _first(record: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    """Parquet gives every message all the keys that any has, so None stands for a missing one."""
    return next((record[key] for key in keys if record.get(key) is not None), None)


def _turns_of(message: Any, strangers: dict[str, str]) -> Iterator[Turn]:
    """Of speakers with unknown names, the first is taken for the user. `strangers` keeps them."""
    if not isinstance(message, dict):
        raise UnreadableError("no list of messages")
    speaker = _first(message, _SPEAKERS)
    if speaker is None and isinstance(inner := _first(message, _WRAPPERS), dict):
        message = {"type": message.get("type")} | inner
        speaker = _first(message, _SPEAKERS)
    if speaker is None and str(message.get("type")) in _SIDES and "content" in message:
        speaker = message["type"]  # LangChain's.
    if isinstance(speaker, dict):
        speaker = _first(speaker, ("role", "name"))
    if speaker is None and re.search("_call|^reasoning$", str(message.get("type"))):
        yield from _parts(message, ASSISTANT, _HEADINGS[ASSISTANT])  # OpenAI's Responses.
        return
    if not isinstance(speaker, str):
        raise UnreadableError("a message without a role")
    if not message.keys() & {*_CONTENTS, *_CALLS, "refusal"}:
        raise UnreadableError("a message without content")
    key = speaker.strip().lower()
    side = _SIDES.get(key) or strangers.setdefault(key, ASSISTANT if strangers else USER)
    is_usual = key in _USUAL_NAMES or side not in (USER, ASSISTANT)
    heading = _HEADINGS[side] if is_usual else speaker[:1].upper() + speaker[1:]
    if isinstance(name := message.get("name"), str) and name:
        heading += f" ({name})"
    yield from _parts(_first(message, ("reasoning_content", "reasoning")), THINKING, "Reasoning")
    said = [_first(message, _CONTENTS), message.get("refusal")]
    calls = _first(message, _CALLS) or []
    turns = [*_parts(said, side, heading), *map(_call, calls if type(calls) is list else [calls])]
    yield from turns or [Turn(side, heading, "")]  # An empty reply is worth seeing too.


def _parts(content: Any, side: str, heading: str) -> Iterator[Turn]:
    """A part of an unknown form is kept as JSON, so that nothing is silently missing."""
    if isinstance(content, list):
        for part in content:
            yield from _parts(part, side, heading)
    elif isinstance(content, dict):
        part = {key: value for key, value in content.items() if value is not None}
        kind = str(part.get("type") or next(iter(part), "")).lower().replace("_", "")
        if re.search("(result|calloutput|functionresponse)$", kind):
            given = _first(part, ("content", "output", "functionResponse", "function_response"))
            texts = (turn.text for turn in _parts(given, RESULT, ""))
            yield Turn(RESULT, _HEADINGS[RESULT], "\n\n".join(texts))
        elif re.search("(tooluse|call)$", kind):
            yield _call(part)
        elif kind in ("thinking", "reasoning"):
            yield from _parts(_first(part, (kind, "text", "summary")), THINKING, "Reasoning")
        elif named := next((name for key, name in _ATTACHMENTS.items() if key in kind), None):
            yield Turn(side, heading, f"[{named}]")
        else:
            text = _first(part, ("text", "refusal", "parts"))
            yield from _parts(_as_text(part) if text is None else text, side, heading)
    elif content is not None and content != "":
        yield Turn(side, heading, _as_text(content))


def _call(call: Any) -> Turn:
    if not isinstance(call, dict):
        return Turn(CALL, _HEADINGS[CALL], _as_text(call))
    own = _first(call, ("function", "functionCall", "function_call")) or call
    if not isinstance(own, dict) or "name" not in own:
        return Turn(CALL, _HEADINGS[CALL], _as_text(own))
    arguments = _first(own, ("arguments", "input", "args")) or ""
    return Turn(CALL, _HEADINGS[CALL], f"{own['name']}({_as_text(arguments)})")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _joined(turns: list[Turn]) -> list[Turn]:
    """What one message says in a row is one turn."""
    joined = turns[:1]
    for turn in turns[1:]:
        if turn[:2] == joined[-1][:2] and turn.side not in (CALL, RESULT):
            joined[-1] = turn._replace(text=f"{joined[-1].text}\n\n{turn.text}")
        else:
            joined.append(turn)
    return joined


def _encodable(text: str) -> str:
    """JSON can spell half an emoji, which no page or model takes."""
    return text.encode(errors="replace").decode()
