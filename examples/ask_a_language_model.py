"""Writes a suggestions file from a language model behind an OpenAI-compatible address.

    MODEL_KEY=... python ask_a_language_model.py ADDRESS MODEL pool.csv ham,spam > llm.csv
    labeler project import-suggestions inbox llm.csv

ADDRESS is the part before /chat/completions. Every text is sent there. The pool needs a column
`text`, and its items go by the column `id` if it has one.
"""

import csv
import math
import os
import sys

import requests


def guess(address: str, model: str, text: str, classes: str) -> tuple[str, float | None]:
    """The model's reply, and its own probability of that reply where the server gives one."""
    task = f"Classify the text. Reply with one of these and nothing else: {classes}"
    messages = [{"role": "system", "content": task}, {"role": "user", "content": text}]
    reply = requests.post(
        f"{address}/chat/completions",
        json={"model": model, "messages": messages, "temperature": 0, "logprobs": True},
        headers={"Authorization": f"Bearer {os.environ.get('MODEL_KEY', 'none')}"},
        timeout=120,
    )
    reply.raise_for_status()
    choice = reply.json()["choices"][0]
    tokens = (choice.get("logprobs") or {}).get("content")
    confidence = math.exp(sum(token["logprob"] for token in tokens)) if tokens else None
    return choice["message"]["content"].strip(), confidence


def main(address: str, model: str, pool: str, classes: str) -> None:
    output = csv.writer(sys.stdout, lineterminator="\n")
    output.writerow(["id", "label", "confidence"])
    with open(pool, newline="", encoding="utf-8-sig") as file:  # noqa: PTH123
        for row, item in enumerate(csv.DictReader(file)):
            output.writerow([item.get("id", row), *guess(address, model, item["text"], classes)])


if __name__ == "__main__":
    main(*sys.argv[1:])
