"""Simulated annotators who know the truth: a program, and the page as its script drives it."""

import json
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from benchmarks.service.client import Client
from benchmarks.service.stage import API, Stage


class Program:
    def __init__(
        self, stage: Stage, port: int, name: str, truth: Sequence[str], project: str = "timed"
    ) -> None:
        self.client = Client(port, stage.member(port, name, project))
        self._truth = truth
        self._ask = "POST", f"{API}/projects/{project}/queries"
        self._query = self.client.send(*self._ask)
        self._answered = 0

    def round(self) -> bool:
        """One answer and the next item. False once there is none."""
        if self._query:
            self._answered = self._query["id"]
            self._reply("PUT", "answer", {"label": self._truth[int(self._query["item"]["id"])]})
        return bool(self._query)

    def undo(self) -> None:
        self._reply("POST", "undo", {})

    def _reply(self, method: str, action: str, body: dict[str, object]) -> None:
        path = f"{API}/queries/{self._answered}/{action}"
        self._query = self.client.send(method, path, body | {"next": True})["next"]


class Page:
    def __init__(
        self, stage: Stage, port: int, name: str, truth: Sequence[str], project: str = "timed"
    ) -> None:
        stage.member(port, name, project)
        self._client = signed_in(stage, port, name)
        self._truth, self._address = truth, f"/projects/{project}/label"
        page = self._client.exchange("GET", self._address).decode()
        self._form = form_token(page) | {"do": "answer"}
        self._items = _items(page)

    def round(self) -> bool:
        if not self._items:
            return False
        query, item = self._items[0]
        form = self._form | {"query": query, "label": self._truth[int(item)]}
        page = json.loads(self._client.submit(self._address, form, "application/json"))["page"]
        is_whole = "<!doctype" in page[:100]
        self._items = ([] if is_whole else self._items[1:]) + _items(page)
        self._form["known"] = "".join(re.findall(r'data-known="(\w+)"', page))
        return bool(self._items)


def signed_in(stage: Stage, port: int, name: str) -> Client:
    """With this user's cookie, as their browser would be."""
    made = stage.manager(port).send("POST", f"{API}/users/{name}/sign-in-links", {})
    client, link = Client(port), urlsplit(made["url"]).path
    client.submit(link, form_token(client.exchange("GET", link).decode()))
    return client


def form_token(page: str) -> dict[str, str]:
    return {"csrf_token": re.findall(r'name="csrf_token" value="(.*?)"', page)[0]}


def _items(page: str) -> list[tuple[str, str]]:
    """The query and the item that the page shows, then those that it holds ready."""
    return re.findall(r'data-query="(\d+)".*?id="item-id">(\d+)<', page, re.DOTALL)
