"""Ways to bury a question in 600 words of filler, or in a conversation."""

import csv
import random
import re
from collections.abc import Callable
from pathlib import Path
from string import ascii_lowercase

WORDS = 600
Turns = list[dict[str, str]]


def column(path: Path, name: str) -> list[str]:
    with path.open(newline="", encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


class Filler:
    """Made of the sentences of real abstracts. Other turns are real requests to a bank."""

    def __init__(self, data: Path, seed: int) -> None:
        self.random = random.Random(seed)
        abstracts = " ".join(column(data / "reviews" / "kitchenham.csv", "abstract"))
        sentences = dict.fromkeys(re.split(r"(?<=[a-z]\.) (?=[A-Z])", abstracts))
        self.sentences = [one for one in sentences if 2 < len(one.split()) < 40]
        self.random.shuffle(self.sentences)
        self.same = " ".join(self.sentences[:100]).split()[:WORDS]
        self.requests = column(data / "pools" / "banking77.csv", "text")

    def from_stock(self, size: int) -> list[str]:
        return " ".join(self.random.sample(self.sentences[:size], 50)).split()[:WORDS]

    def with_blanks(self) -> list[str]:
        """Every 40th word is a name or a number of the item's own."""
        words = list(self.same)
        for at in range(20, WORDS, 40):
            name = "".join(self.random.choices(ascii_lowercase, k=7)).title()
            words[at] = name if at % 80 == 20 else str(self.random.randrange(10**6))
        return words

    def edited(self) -> list[str]:
        """With 2% of the words replaced by others, at random places."""
        words = list(self.same)
        for at in self.random.sample(range(WORDS), WORDS // 50):
            words[at] = self.random.choice(self.random.choice(self.sentences).split())
        return words

    def within(self, words: list[str], question: str) -> str:
        at = self.random.randrange(len(words))
        return " ".join([*words[:at], question, *words[at:]])

    def request(self) -> str:
        return self.random.choice(self.requests)


def _unbroken(words: list[str]) -> list[str]:
    return re.sub(r"[.!?]", "", " ".join(words).lower()).split()


def _turns(*said: tuple[str, str]) -> Turns:
    return [{"role": role, "content": text} for role, text in said]


SETTINGS: dict[str, Callable[[Filler, str], str | Turns]] = {
    "plain": lambda f, question: question,
    "end": lambda f, question: " ".join([*f.same, question]),
    "start": lambda f, question: " ".join([question, *f.same]),
    "anywhere": lambda f, question: f.within(f.same, question),
    "blanks": lambda f, question: " ".join([*f.with_blanks(), question]),
    "edited": lambda f, question: " ".join([*f.edited(), question]),
    "stock of 60": lambda f, question: f.within(f.from_stock(60), question),
    "stock of 1,000": lambda f, question: " ".join([*f.from_stock(1000), question]),
    "no breaks": lambda f, question: " ".join([*_unbroken(f.from_stock(60)), question]),
    "random words": lambda f, question: " ".join([*f.random.choices(f.same, k=WORDS), question]),
    "last turn": lambda f, question: _turns(("system", " ".join(f.same)), ("user", question)),
    "after stock turns": lambda f, question: _turns(
        ("user", " ".join(f.from_stock(60)[: WORDS // 2])),
        ("assistant", " ".join(f.from_stock(60)[: WORDS // 2])),
        ("user", question),
    ),
    "request": lambda f, question: _turns(
        ("system", " ".join(f.same)), ("user", question), ("assistant", f.request())
    ),
    "reply": lambda f, question: _turns(
        ("system", " ".join(f.same)), ("user", f.request()), ("assistant", question)
    ),
}
