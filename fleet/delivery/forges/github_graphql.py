"""Sends the documents of `github.graphql`.

GraphQL refuses with HTTP 200, and puts null in place of the refused field or of one of its parents.
So every error is raised, unless the caller expects it.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

from fleet.delivery.forges.http import Forbidden, ForgeError, Http

_SOURCE = resources.files(__package__).joinpath("github.graphql").read_text("utf-8")
DOCUMENTS = {
    found[1]: found[0]
    for found in re.finditer(
        r"^(?:query|mutation|fragment) (\w+).*?(?=\n\n|\Z)", _SOURCE, re.M | re.S
    )
}


@dataclass(frozen=True, slots=True)
class Error:
    kind: str
    path: tuple[str | int, ...]
    message: str

    @property
    def is_forbidden(self) -> bool:
        return self.kind in ("FORBIDDEN", "INSUFFICIENT_SCOPES")


Expected = Callable[[Error], bool]


@dataclass
class GraphQl:
    http: Http
    # Whether checks have been left out of an answer. No fine-grained token may read check runs.
    hides_checks: bool = False

    async def ask(self, name: str, expected: Expected | None = None, /, **variables: object) -> Any:
        return await self.send(DOCUMENTS[name], variables, expected)

    async def nodes(
        self, name: str, expected: Expected | None = None, /, **variables: object
    ) -> list[Any]:
        """All pages of the one connection that the query leads to."""
        nodes: list[Any] = []
        while True:
            found = await self.ask(name, expected, **variables)
            while found and "pageInfo" not in found:
                (found,) = found.values()
            nodes += filter(None, found["nodes"] if found else ())
            if not (found and found["pageInfo"]["hasNextPage"]):
                return nodes
            variables["after"] = found["pageInfo"]["endCursor"]

    async def send(
        self, query: str, variables: Mapping[str, object], expected: Expected | None = None
    ) -> Any:
        fragments = (DOCUMENTS[name] for name in set(re.findall(r"\.\.\.(\w+)", query)))
        query = "\n".join([query, *fragments])
        answer = await self.http.send("POST", "/graphql", query=query, variables=variables)
        errors = list(map(_error, answer.get("errors") or ()))
        for error in errors:
            if error.is_forbidden and "statusCheckRollup" in error.path:
                self.hides_checks = True
            elif not (expected and expected(error)):
                raise self._refusal(error)
        return answer.get("data") if errors else answer["data"]

    def _refusal(self, error: Error) -> Exception:
        fields = [each for each in error.path if isinstance(each, str)]
        if error.kind in ("INTERNAL", "SERVICE_UNAVAILABLE"):
            return self.http.outage(error.message)
        said = f"{self.http.host} refused {'.'.join(fields) or 'a query'}: {error.message}"
        return Forbidden(said) if error.is_forbidden else ForgeError(said)


def _error(given: Any) -> Error:
    kind = given.get("type") or given.get("extensions", {}).get("code", "")
    return Error(kind, tuple(given.get("path") or ()), given["message"])
