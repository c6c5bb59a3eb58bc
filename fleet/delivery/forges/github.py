"""GitHub and GitHub Enterprise. Only its GraphQL API has review threads, and reads in bulk."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib import resources
from typing import Any, Literal
from urllib.parse import quote

from board.cards import RequestState
from fleet.delivery.forges import CheckState, FailedCheck, ForgeComment, ForgeRequest, Issue, Topic
from fleet.delivery.forges.http import MAX_FAILED_CHECKS, ForgeError, Http
from fleet.delivery.forges.location import Address

_SOURCE = resources.files(__package__).joinpath("github.graphql").read_text("utf-8")
_DOCUMENTS = {
    found[1]: found[0]
    for found in re.finditer(
        r"^(?:query|mutation|fragment) (\w+).*?(?=\n\n|\Z)", _SOURCE, re.M | re.S
    )
}
_PAGE = 100
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")
_VERDICTS: dict[str, Literal["approved", "changes"]] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes",
}
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


@dataclass
class GitHub:
    http: Http
    repository: Address
    fork: Address | None

    @staticmethod
    def api_of(repository: Address) -> str:
        if _has_api_host(repository):
            return f"https://api.{repository.host}"
        return f"{repository.site}/api"

    @property
    def _rest(self) -> str:
        return f"{'' if _has_api_host(self.repository) else '/v3'}/repos/{self.repository.path}"

    @property
    def _names(self) -> dict[str, str]:
        return {"owner": self.repository.owner, "name": self.repository.path.rpartition("/")[2]}

    async def me(self) -> str:
        return _login((await self._ask("Me"))["viewer"])

    async def may_write(self, login: str) -> bool:
        path = f"{self._rest}/collaborators/{quote(login, safe='')}/permission"
        return (await self.http.get_or_none(path) or {}).get("permission") in ("write", "admin")

    async def requests(self, numbers: Collection[int]) -> list[ForgeRequest]:
        fields = [f"r{n}: pullRequest(number: {n}) {{ ...Request }}" for n in numbers]
        found: list[Any] = []
        for start in range(0, len(fields), _PAGE):
            query = _DOCUMENTS["Ids"].replace("{ id }", f"{{ {' '.join(fields[start:][:_PAGE])} }}")
            found += (await self._send(query, self._names))["repository"].values()
        return [self._request(each) for each in found if each]

    async def find(self, branch: str) -> ForgeRequest | None:
        source = (self.fork or self.repository).path.casefold()
        found = await self._ask("Find", **self._names, branch=branch)
        ours = [
            self._request(each)
            for each in found["repository"]["pullRequests"]["nodes"]
            if (each["headRepository"] or {}).get("nameWithOwner", "").casefold() == source
        ]
        return max(ours, key=lambda each: each.state is RequestState.OPEN, default=None)

    async def create(self, branch: str, target: str, title: str, body: str) -> ForgeRequest:
        fields = {
            "repositoryId": (await self._ask("Ids", **self._names))["repository"]["id"],
            "headRefName": f"{self.fork.owner}:{branch}" if self.fork else branch,
            "baseRefName": target,
        }
        made = await self._ask("Create", input={**fields, "title": title, "body": body})
        return self._request(made["createPullRequest"]["pullRequest"])

    async def update(self, request: ForgeRequest, target: str, body: str) -> None:
        # To name even the same base again can dismiss approvals.
        base = {} if target == request.target else {"baseRefName": target}
        await self._ask("Update", input={"pullRequestId": request.node, "body": body, **base})

    async def close(self, request: ForgeRequest) -> None:
        await self._ask("Update", input={"pullRequestId": request.node, "state": "CLOSED"})

    async def comments(self, topic: Topic) -> list[ForgeComment]:
        found = [
            ForgeComment(c["id"], _login(c["author"]), c["body"], is_resolved=c["isMinimized"])
            for c in await self._list("Comments", id=topic.node)
        ]
        if isinstance(topic, ForgeRequest):
            reviews = await self._list("Reviews", id=topic.node)
            found += [_review(each) for each in reviews if each["state"] != "PENDING"]
            for thread in await self._list("Threads", id=topic.node):
                found += _in_thread(thread)
        return found

    async def comment(self, topic: Topic, text: str, thread: str | None = None) -> None:
        if thread:
            await self._ask("Reply", input={"pullRequestReviewThreadId": thread, "body": text})
        else:
            await self._ask("Comment", input={"subjectId": topic.node, "body": text})

    async def check_state(self, request: ForgeRequest) -> CheckState:
        return request.checks or "other"

    async def failed_checks(self, request: ForgeRequest) -> list[FailedCheck]:
        checks = await self._list("Checks", id=request.node)
        failed = [each for each in checks if each.get("conclusion", each.get("state")) in _FAILED]
        return [await self._failed_check(each) for each in failed[:MAX_FAILED_CHECKS]]

    async def issues(self, label: str) -> list[Issue]:
        return [
            Issue(i["number"], i["url"], _login(i["author"]), i["id"], i["title"], i["body"])
            for i in await self._list("Issues", **self._names, label=label)
        ]

    async def blockers(self, issue: Issue) -> list[int]:
        try:
            found = await self._list("Blockers", id=issue.node)
        except ForgeError as error:
            if "blockedBy" in error.cause:  # an Enterprise Server that has no blockers yet
                return []
            raise
        here = issue.url.rpartition("/")[0]
        return [i["number"] for i in found if i["state"] == "OPEN" and i["url"].startswith(here)]

    async def _failed_check(self, check: Any) -> FailedCheck:
        log = ""
        if job := check.get("databaseId"):  # only a check of Actions is also a job
            log = await self.http.end_of_log(f"{self._rest}/actions/jobs/{job}/logs")
        # The steps that clean up come after the error.
        before, mark, error = _TIMESTAMP.sub("", log).rpartition("##[error]")
        log = before + error.partition("\n")[0] if mark else error
        said = (check.get(key) for key in ("title", "summary", "text", "description", "targetUrl"))
        name = check.get("name") or check["context"]
        return FailedCheck(name, log or "\n".join(filter(None, said)))

    async def _list(self, document: str, /, **variables: object) -> list[Any]:
        """All pages of the one connection that the query leads to."""
        nodes: list[Any] = []
        while True:
            found = await self._ask(document, **variables)
            while found and "pageInfo" not in found:
                (found,) = found.values()
            nodes += filter(None, found["nodes"] if found else ())
            if not (found and found["pageInfo"]["hasNextPage"]):
                return nodes
            variables["after"] = found["pageInfo"]["endCursor"]

    async def _ask(self, document: str, /, **variables: object) -> Any:
        return await self._send(_DOCUMENTS[document], variables)

    async def _send(self, query: str, variables: object) -> Any:
        fragments = (_DOCUMENTS[name] for name in set(re.findall(r"\.\.\.(\w+)", query)))
        query = "\n".join([query, *fragments])
        answer = await self.http.send("POST", "/graphql", query=query, variables=variables)
        # A part that is gone or hidden, such as checks for a narrow token, comes back as null.
        errors = [e for e in answer.get("errors", ()) if len(e.get("path") or ()) < 2]
        if errors or not answer.get("data"):
            said = "; ".join(each["message"] for each in errors) or "no data"
            raise ForgeError(f"{self.repository.host} answered: {said}")
        return answer["data"]

    def _request(self, pull: Any) -> ForgeRequest:
        checks = (pull["statusCheckRollup"] or {}).get("state")
        return ForgeRequest(
            pull["number"],
            pull["url"],
            _login(pull["author"]),
            pull["id"],
            RequestState(pull["state"].lower()),
            pull["headRefOid"],
            pull["baseRefName"],
            self.http.version(pull["updatedAt"], pull["totalCommentsCount"]),
            "failed" if checks in _FAILED else "other",
        )


def _has_api_host(repository: Address) -> bool:
    return repository.host == "github.com" or repository.host.endswith(".ghe.com")


def _login(actor: Any) -> str:
    """The login. A bot's gets the suffix [bot], which GraphQL leaves out."""
    if not actor:
        return "ghost"
    is_bot = actor.get("__typename") == "Bot"
    return f"{actor['login'].removesuffix('[bot]')}[bot]" if is_bot else str(actor["login"])


def _review(review: Any) -> ForgeComment:
    return ForgeComment(
        review["id"],
        _login(review["author"]),
        review["body"],
        _VERDICTS.get(review["state"]),
        (review["commit"] or {}).get("oid"),
        is_resolved=review["state"] == "DISMISSED",
        by_a_writer=review["authorCanPushToRepository"],
    )


def _in_thread(thread: Any) -> Iterator[ForgeComment]:
    for each in (c for c in thread["comments"]["nodes"] if c["state"] != "PENDING"):
        yield ForgeComment(
            each["id"],
            _login(each["author"]),
            each["body"],
            thread=thread["id"],
            path=thread["path"],
            line=thread["line"] or thread["originalLine"],
            code=each["diffHunk"],
            is_resolved=thread["isResolved"],
            by_a_writer=(each["pullRequestReview"] or {}).get("authorCanPushToRepository", False),
        )
