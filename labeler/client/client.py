"""`labeler.Client`: a server's projects, and any route of its API."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

from labeler.client.connection import Connection, parsed
from labeler.client.project import RemoteProject, upload
from labeler.documents import ProjectStatus


class Client:
    """Acts on the server at `address` as the owner of `token`.

    While the server is away or busy, whatever is safe to repeat is tried for `patience` seconds.
    A refusal raises `InputError`, whose `code` tells its kind.
    """

    def __init__(self, address: str, token: str, *, patience: float = 60) -> None:
        self._connection = Connection(address, token, patience)

    def projects(self) -> list[ProjectStatus]:
        return [parsed(ProjectStatus, project) for project in self.each("/projects")]

    def project(self, name: str) -> RemoteProject:
        return RemoteProject(self._connection, name)

    def create_project(
        self, name: str, pool: Any, classes: Iterable[object], budget: int, **settings: Any
    ) -> RemoteProject:
        """It is ready to label on return. `settings` are further fields of `POST /projects`."""
        body = {"name": name, "classes": [str(one) for one in classes], "budget": budget}
        body["pool"] = upload(
            self._connection, pool, "pool", "text", bool(settings.get("multilabel"))
        )
        project = self.project(name.strip())
        project.wait_for(self.request("POST", "/projects", settings | body))
        return project

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """The JSON reply of any route, such as `request("GET", "/users")`."""
        return self._connection.call(method.upper(), path, json=body, params=query)

    def each(self, path: str, **query: Any) -> Iterator[Any]:
        """The results of any list, a page at a time."""
        return self._connection.each(path, query)

    def close(self) -> None:
        self._connection.session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<labeler.Client of {self._connection.address}>"
