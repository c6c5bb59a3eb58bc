"""GitHub and GitHub Enterprise. Only its GraphQL API has review threads, and reads in bulk."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal
from urllib.parse import quote

from board.cards import RequestState
from fleet.delivery.forges import (
    CheckState,
    FailedCheck,
    ForgeComment,
    ForgeRequest,
    Issue,
    Right,
    Topic,
)
from fleet.delivery.forges.github_checks import FAILED, Check, failures, up_to_the_error
from fleet.delivery.forges.github_graphql import DOCUMENTS, Error, GraphQl
from fleet.delivery.forges.http import MAX_FAILED_CHECKS, Forbidden, Http, checking_answers
from fleet.delivery.forges.location import Address

_PAGE = 100
_VERDICTS: dict[str, Literal["approved", "changes"]] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes",
}


@checking_answers
@dataclass
class GitHub:
    http: Http
    repository: Address
    fork: Address | None
    version_shows_edits: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._api = GraphQl(self.http)
        self._repositories: dict[Address, Any] = {}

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
        return _names_of(self.repository)

    async def me(self) -> str:
        return _login((await self._api.ask("Me"))["viewer"])

    async def pushes_to_a_fork(self) -> bool:
        return bool(
            self.fork and await self._about(self.fork) != await self._about(self.repository)
        )

    async def missing_rights(self, branch: str, *, for_issues: bool) -> list[Right]:
        await self._about(self.repository)
        home, commit = self._rest, f"{self._rest}/commits/{quote(branch, safe='')}"
        rights = [
            Right("Pull requests: write", "open pull requests", "POST", f"{home}/pulls"),
            Right("Contents: read", "read their commits", "GET", f"{home}/commits?per_page=1"),
            Right("Commit statuses: read", "see failed checks", "GET", f"{commit}/status"),
            Right("Actions: read", "read failed jobs", "GET", f"{home}/actions/runs?per_page=1"),
        ]
        issues = Right("Issues: write", "take issues and answer them", "POST", f"{home}/issues")
        return await self.http.missing([*rights, issues] if for_issues else rights)

    async def may_write(self, login: str) -> bool:
        path = f"{self._rest}/collaborators/{quote(login, safe='')}/permission"
        # Only a writer may ask. The user is told of each comment that is passed over for that.
        return (await self.http.get_or_none(path, unless=(403, 404)) or {}).get("permission") in (
            "write",
            "admin",
        )

    async def requests(self, numbers: Collection[int]) -> list[ForgeRequest]:
        fields = [f"r{n}: pullRequest(number: {n}) {{ ...Request }}" for n in numbers]
        found: list[Any] = []
        for start in range(0, len(fields), _PAGE):
            query = DOCUMENTS["Ids"].replace("{ id }", f"{{ {' '.join(fields[start:][:_PAGE])} }}")
            found += (await self._api.send(query, self._names, _is_gone))["repository"].values()
        return [self._request(each) for each in found if each]

    async def find(self, branch: str) -> ForgeRequest | None:
        source = await self._about(self.fork or self.repository)
        found = await self._api.ask("Find", **self._names, branch=branch)
        ours = [
            self._request(each)
            for each in found["repository"]["pullRequests"]["nodes"]
            if (each["headRepository"] or {}).get("id") == source["id"]
        ]
        return max(ours, key=lambda each: each.state is RequestState.OPEN, default=None)

    async def create(self, branch: str, target: str, title: str, body: str) -> ForgeRequest:
        owner = (await self._about(self.fork or self.repository))["owner"]["login"]
        fields = {
            "repositoryId": (await self._about(self.repository))["id"],
            "headRefName": f"{owner}:{branch}" if await self.pushes_to_a_fork() else branch,
            "baseRefName": target,
        }
        made = await self._api.ask("Create", input={**fields, "title": title, "body": body})
        return self._request(made["createPullRequest"]["pullRequest"])

    async def description(self, request: ForgeRequest) -> str:
        return (await self._api.ask("Description", id=request.node))["node"]["body"] or ""

    async def describe(self, request: ForgeRequest, body: str) -> None:
        await self._api.ask("Update", input={"pullRequestId": request.node, "body": body})

    async def retarget(self, request: ForgeRequest, target: str) -> None:
        await self._api.ask("Update", input={"pullRequestId": request.node, "baseRefName": target})

    async def close(self, request: ForgeRequest) -> None:
        await self._api.ask("Update", input={"pullRequestId": request.node, "state": "CLOSED"})

    async def comments(self, topic: Topic) -> list[ForgeComment]:
        found = [
            ForgeComment(c["id"], _login(c["author"]), c["body"], is_resolved=c["isMinimized"])
            for c in await self._api.nodes("Comments", id=topic.node)
        ]
        if isinstance(topic, ForgeRequest):
            reviews = await self._api.nodes("Reviews", id=topic.node)
            found += [_review(each) for each in reviews if each["state"] != "PENDING"]
            for thread in await self._api.nodes("Threads", id=topic.node):
                found += _in_thread(thread)
        return found

    async def comment(self, topic: Topic, text: str, thread: str | None = None) -> None:
        if thread:
            await self._api.ask("Reply", input={"pullRequestReviewThreadId": thread, "body": text})
        else:
            await self._api.ask("Comment", input={"subjectId": topic.node, "body": text})

    async def has_draft_review(self, request: ForgeRequest) -> bool:
        reviews = await self._api.nodes("Reviews", id=request.node)
        return any(each["state"] == "PENDING" for each in reviews)  # others' drafts are not listed

    async def check_state(self, request: ForgeRequest) -> CheckState:
        checks = await self._checks(request)
        is_pending = not all(each.conclusion for each in checks)
        return "failed" if failures(checks) else "pending" if is_pending else "other"

    async def failed_checks(self, request: ForgeRequest) -> list[FailedCheck]:
        checks = await self._checks(request)
        is_explained = any(each.conclusion in (*FAILED, "CANCELLED") for each in checks)
        if self._api.hides_checks and not is_explained:
            raise Forbidden(
                f"A check has failed on {request.url}, and the token may not read it.",
                "Use a classic token or an app's. A fine-grained one sees only Actions.",
            )
        return [await self._failed_check(each) for each in failures(checks)[:MAX_FAILED_CHECKS]]

    async def issues(self, label: str) -> list[Issue]:
        return [
            Issue(i["number"], i["url"], _login(i["author"]), i["id"], i["title"], i["body"])
            for i in await self._api.nodes("Issues", **self._names, label=label)
        ]

    async def labels(self, number: int) -> list[str]:
        found = await self._api.ask("Labels", _is_gone, **self._names, number=number)
        issue = found["repository"]["issue"]
        is_open = issue and issue["state"] == "OPEN"
        return [each["name"] for each in issue["labels"]["nodes"]] if is_open else []

    async def blockers(self, issue: Issue) -> list[int]:
        found = await self._api.nodes("Blockers", _is_no_blocker, id=issue.node)
        here = issue.url.rpartition("/")[0]
        return [i["number"] for i in found if i["state"] == "OPEN" and i["url"].startswith(here)]

    async def _about(self, address: Address) -> Any:
        """The repository's id and present owner. GitHub still knows it by an earlier name."""
        if address not in self._repositories:
            found = await self._api.ask("Owner", **_names_of(address))
            self._repositories[address] = found["repository"]
        return self._repositories[address]

    async def _checks(self, request: ForgeRequest) -> list[Check]:
        checks = list(map(Check.of_node, await self._api.nodes("Checks", id=request.node)))
        if self._api.hides_checks:
            runs = f"{self._rest}/actions/runs"
            for run in await self.http.pages(
                runs, "workflow_runs", head_sha=request.head, per_page=_PAGE
            ):
                jobs = await self.http.pages(f"{runs}/{run['id']}/jobs", "jobs", per_page=_PAGE)
                checks += [Check.of_job(each, run) for each in jobs]
        return checks

    async def _failed_check(self, check: Check) -> FailedCheck:
        note = " (cancelled or timed out)" if check.conclusion == "CANCELLED" else ""
        failed = FailedCheck(check.name + note, check.description)
        log = f"{self._rest}/actions/jobs/{check.id}/logs"
        return await self.http.with_log(failed, log, up_to_the_error) if check.run else failed

    def _request(self, pull: Any) -> ForgeRequest:
        state = (pull["statusCheckRollup"] or {}).get("state")
        checks: CheckState = "failed" if state in FAILED else "other"
        written = [*pull["comments"]["nodes"], *pull["reviews"]["nodes"]]
        edited = max((each["lastEditedAt"] or "" for each in written), default="")
        return ForgeRequest(
            pull["number"],
            pull["url"],
            _login(pull["author"]),
            pull["id"],
            RequestState(pull["state"].lower()),
            pull["headRefOid"],
            pull["baseRefName"],
            self.http.version(max(pull["updatedAt"], edited), pull["totalCommentsCount"]),
            None if self._api.hides_checks and not state else checks,
        )


def _names_of(address: Address) -> dict[str, str]:
    return {"owner": address.owner, "name": address.path.rpartition("/")[2]}


def _is_gone(error: Error) -> bool:
    """Whether an issue or a request has been deleted, as opposed to its repository."""
    return error.kind == "NOT_FOUND" and len(error.path) == 2


def _is_no_blocker(error: Error) -> bool:
    """An Enterprise Server may have no blockers yet. One that is hidden is another repository's."""
    return error.kind == "undefinedField" or (error.is_forbidden and "nodes" in error.path)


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
