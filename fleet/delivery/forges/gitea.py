"""Gitea and Forgejo."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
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
from fleet.delivery.forges.http import (
    MAX_FAILED_CHECKS,
    Forbidden,
    ForgeError,
    Http,
    checking_answers,
)
from fleet.delivery.forges.location import Address

_PAGE = 50
_NO_ORGANISATION = 405
_FAILED = ("failure", "error")
_VERDICTS: dict[str, Literal["approved", "changes"]] = {
    "APPROVED": "approved",
    "REQUEST_CHANGES": "changes",
}


@checking_answers
@dataclass
class Gitea:
    http: Http
    repository: Address
    fork: Address | None
    version_shows_edits: ClassVar[bool] = False
    _repositories: dict[Address, Any] = field(default_factory=dict)
    _listed: dict[str, list[Any]] = field(default_factory=dict)

    @staticmethod
    def api_of(repository: Address) -> str:
        return f"{repository.site}/api/v1"

    @property
    def _home(self) -> str:
        return f"/repos/{self.repository.path}"

    async def me(self) -> str:
        return _login(await self.http.get("/user"))

    async def pushes_to_a_fork(self) -> bool:
        if not self.fork:
            return False
        return bool(
            (await self._about(self.fork))["id"] != (await self._about(self.repository))["id"]
        )

    async def missing_rights(self, branch: str, *, for_issues: bool) -> list[Right]:
        home = self._home
        rights = [
            Right("the scope write:repository", "open pull requests", "POST", f"{home}/pulls"),
            Right("the scope write:issue", "read and answer comments", "POST", f"{home}/issues"),
        ]
        if for_issues:
            listed = f"{home}/issues?type=issues"
            rights.append(Right("access to issues", "take issues", "GET", listed))
        if (await self._about(self.repository)).get("has_actions"):
            runs, purpose = f"{home}/actions/runs", "read the logs of Actions"
            rights.append(Right("an owner's rights", purpose, "GET", runs, is_essential=False))
        return await self.http.missing(rights)

    async def may_write(self, login: str) -> bool:
        path = f"{self._home}/collaborators/{quote(login, safe='')}/permission"
        if found := await self.http.get_or_none(path, unless=(403, 404)):
            return found["permission"] in ("write", "admin", "owner")
        # Only an admin may ask that. An organisation's assignees include its read-only teams.
        if await self.http.get_or_none(f"{self._home}/teams", unless=[_NO_ORGANISATION]) is None:
            return login in map(_login, await self.http.get(f"{self._home}/assignees"))
        return False

    async def requests(self, numbers: Collection[int]) -> list[ForgeRequest]:
        still_open = {each["number"]: each for each in await self._pulls("open")}
        found = [
            still_open.get(number) or await self.http.get_or_none(f"{self._home}/pulls/{number}")
            for number in numbers
        ]
        return [self._request(each) for each in found if each]

    async def find(self, branch: str) -> ForgeRequest | None:
        wanted = branch, (await self._about(self.fork or self.repository))["id"]
        for state in ("open", "closed"):
            if found := [each for each in await self._pulls(state) if _source(each) == wanted]:
                return self._request(max(found, key=lambda each: each["number"]))
        return None

    async def create(self, branch: str, target: str, title: str, body: str) -> ForgeRequest:
        owner = _login((await self._about(self.fork or self.repository))["owner"])
        head = f"{owner}:{branch}" if await self.pushes_to_a_fork() else branch
        fields = {"head": head, "base": target, "title": title, "body": body}
        return self._request(await self.http.send("POST", f"{self._home}/pulls", **fields))

    async def description(self, request: ForgeRequest) -> str:
        return (await self.http.get(f"{self._home}/pulls/{request.number}"))["body"] or ""

    async def describe(self, request: ForgeRequest, body: str) -> None:
        await self.http.send("PATCH", f"{self._home}/pulls/{request.number}", body=body)

    async def retarget(self, request: ForgeRequest, target: str) -> None:
        path = f"{self._home}/pulls/{request.number}"
        try:
            await self.http.send("PATCH", path, base=target)
        except ForgeError as error:
            # Gitea itself retargets the child of a merged request, and may have just done so.
            if error.status != 409 or (await self.http.get(path))["base"]["ref"] != target:
                raise

    async def close(self, request: ForgeRequest) -> None:
        await self.http.send("PATCH", f"{self._home}/pulls/{request.number}", state="closed")

    async def comments(self, topic: Topic) -> list[ForgeComment]:
        found = [
            ForgeComment(f"c{each['id']}", _login(each["user"]), each["body"])
            for each in await self.http.pages(f"{self._home}/issues/{topic.number}/comments")
        ]
        reviews = f"{self._home}/pulls/{topic.number}/reviews"
        listed = (
            await self.http.pages(reviews, limit=_PAGE) if isinstance(topic, ForgeRequest) else []
        )
        for review in (each for each in listed if each["state"] in (*_VERDICTS, "COMMENT")):
            found.append(_review(review))
            if review["comments_count"]:
                lines = await self.http.get(f"{reviews}/{review['id']}/comments")
                found += [_on_a_line(each, review) for each in lines]
        return found

    async def comment(self, topic: Topic, text: str, thread: str | None = None) -> None:
        if not thread:
            await self.http.send("POST", f"{self._home}/issues/{topic.number}/comments", body=text)
            return
        # There is no call to reply. Comments on one line of one commit form a thread.
        commit, side, line, path = thread.split(" ", 3)
        await self.http.send(
            "POST",
            f"{self._home}/pulls/{topic.number}/reviews",
            event="COMMENT",
            commit_id=commit,
            comments=[{"path": path, side: int(line), "body": text}],
        )

    async def has_draft_review(self, request: ForgeRequest) -> bool:
        reviews = await self.http.pages(f"{self._home}/pulls/{request.number}/reviews", limit=_PAGE)
        drafts = [_login(each["user"]) for each in reviews if each["state"] == "PENDING"]
        return bool(drafts) and await self.me() in drafts

    async def check_state(self, request: ForgeRequest) -> CheckState:
        states = {each["status"] for each in await self._statuses(request)}
        return "failed" if states & {*_FAILED} else "pending" if "pending" in states else "other"

    async def failed_checks(self, request: ForgeRequest) -> list[FailedCheck]:
        failed = [each for each in await self._statuses(request) if each["status"] in _FAILED]
        return [await self._failed_check(each, request) for each in failed[:MAX_FAILED_CHECKS]]

    async def issues(self, label: str) -> list[Issue]:
        query: dict[str, Any] = {"state": "open", "type": "issues", "labels": label, "limit": _PAGE}
        return [
            Issue(i["number"], i["html_url"], _login(i["user"]), "", i["title"], i["body"])
            for i in await self.http.pages(f"{self._home}/issues", **query)
            # Asked for a label that does not exist, Gitea lists every issue.
            if label in (each["name"] for each in i["labels"])
        ]

    async def labels(self, number: int) -> list[str] | None:
        if not (issue := await self.http.get_or_none(f"{self._home}/issues/{number}")):
            return None
        return [each["name"] for each in issue["labels"]] if issue["state"] == "open" else []

    async def blockers(self, issue: Issue) -> list[int]:
        path = f"{self._home}/issues/{issue.number}/dependencies"
        return [
            each["number"]
            for each in await self.http.get_or_none(path, limit=_PAGE) or ()
            if each["state"] == "open" and each["html_url"].startswith(issue.url.rpartition("/")[0])
        ]

    async def _about(self, address: Address) -> Any:
        if address not in self._repositories:
            self._repositories[address] = await self.http.get(f"/repos/{address.path}")
        return self._repositories[address]

    async def _pulls(self, state: str) -> list[Any]:
        """All that are open, or the latest that were closed. None can be asked for by branch."""
        if state not in self._listed:
            read = self.http.pages if state == "open" else self.http.get
            order = "oldest" if state == "open" else "recentupdate"
            self._listed[state] = await read(
                f"{self._home}/pulls", state=state, sort=order, limit=_PAGE
            )
        return self._listed[state]

    async def _statuses(self, request: ForgeRequest) -> list[Any]:
        path = f"{self._home}/commits/{request.head}/status"
        return await self.http.pages(path, "statuses", limit=_PAGE)

    async def _failed_check(self, status: Any, request: ForgeRequest) -> FailedCheck:
        link = status["target_url"]
        check = FailedCheck(status["context"], f"{status['description']}\n{link}")
        try:
            job = await self._job_at(link, request) if "/actions/runs/" in link else None
        except Forbidden as error:
            return replace(check, problem=str(error))
        log = f"{self._home}/actions/jobs/{job}/logs"
        return await self.http.with_log(check, log) if job else check

    async def _job_at(self, link: str, request: ForgeRequest) -> int | None:
        """The id of the Actions job that a status links to. It needs Gitea 1.25."""
        runs, end = f"{self._home}/actions/runs", link.partition("/actions/")[2]
        listed = await self.http.get_or_none(runs, head_sha=request.head) or {}
        for run in listed.get("workflow_runs") or ():
            found = await self.http.get_or_none(f"{runs}/{run['id']}/jobs", limit=_PAGE) or {}
            for job in found.get("jobs", ()):
                if job["html_url"].partition("/actions/")[2] == end:
                    return int(job["id"])
        return None

    def _request(self, pull: Any) -> ForgeRequest:
        counts = pull["comments"], pull.get("review_comments")
        return ForgeRequest(
            pull["number"],
            pull["html_url"],
            _login(pull["user"]),
            "",
            RequestState.MERGED if pull["merged"] else RequestState(pull["state"]),
            pull["head"]["sha"],
            pull["base"]["ref"],
            self.http.version(pull["updated_at"], *counts),
            checks=None,
        )


def _login(user: Any) -> str:
    return user["login"] if user else "ghost"


def _source(pull: Any) -> tuple[str, int]:
    head = pull["head"]
    return head["label"].rpartition(":")[2], head["repo_id"]


def _review(review: Any) -> ForgeComment:
    return ForgeComment(
        f"r{review['id']}",
        _login(review["user"]),
        review["body"],
        _VERDICTS.get(review["state"]),
        review["commit_id"],
        is_resolved=review["dismissed"],
        by_a_writer=review["official"],
    )


def _on_a_line(comment: Any, review: Any) -> ForgeComment:
    side = "new_position" if comment["position"] else "old_position"
    line = comment["position"] or comment["original_position"]
    return ForgeComment(
        f"c{comment['id']}",
        _login(comment["user"]),
        comment["body"],
        thread=f"{review['commit_id']} {side} {line} {comment['path']}",
        path=comment["path"],
        line=line,
        code=comment["diff_hunk"],
        is_resolved=bool(comment["resolver"]),
        by_a_writer=review["official"],
    )
