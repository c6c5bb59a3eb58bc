"""GitLab."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar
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

_PAGE = 100
_DEVELOPER = 30
_STATES = {"merged": RequestState.MERGED, "closed": RequestState.CLOSED}
_CHECK_STATES: dict[str, CheckState] = {
    "failed": "failed",
    "created": "pending",
    "pending": "pending",
    "running": "pending",
}
# A note changes its request's `updated_at` at most once a minute.
_LAG_SECONDS = 62
_SECTION_MARK = re.compile(r"section_(start|end):\d+:[^\r\n]*\r")


@checking_answers
@dataclass
class GitLab:
    http: Http
    repository: Address
    fork: Address | None
    version_shows_edits: ClassVar[bool] = True
    _projects: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def api_of(repository: Address) -> str:
        return f"{repository.site}/api/v4"

    @property
    def _home(self) -> str:
        return _project(self.repository)

    @property
    def _source(self) -> str:
        return _project(self.fork or self.repository)

    async def me(self) -> str:
        return str((await self.http.get("/user"))["username"])

    async def pushes_to_a_fork(self) -> bool:
        return bool(self.fork) and await self._id(self._source) != await self._id(self._home)

    async def missing_rights(self, branch: str, *, for_issues: bool) -> list[Right]:
        home, source = self._home, f"/projects/{await self._id(self._source)}"
        rights = [Right("the scope api", "open requests", "POST", f"{source}/merge_requests")]
        if await self._has_ci(home):
            rights.append(Right("access to CI/CD", "see failed jobs", "GET", f"{home}/pipelines"))
        if for_issues:
            rights.append(Right("access to issues", "take issues", "GET", f"{home}/issues"))
        return await self.http.missing(rights)

    async def may_write(self, login: str) -> bool:
        members = await self.http.pages(f"{self._home}/members/all", query=login, per_page=_PAGE)
        return any(m["username"] == login and m["access_level"] >= _DEVELOPER for m in members)

    async def requests(self, numbers: Collection[int]) -> list[ForgeRequest]:
        found, wanted = [], list(numbers)
        for start in range(0, len(wanted), _PAGE):
            query: dict[str, Any] = {"iids[]": wanted[start:][:_PAGE], "per_page": _PAGE}
            found += await self.http.get(f"{self._home}/merge_requests", **query)
        # Only a single request comes with its pipeline. A fork's may run in either project.
        query = {"status": "failed", "order_by": "updated_at", "per_page": _PAGE}
        failed, is_all = list[Any](), True
        for project in {self._home, self._source}:
            listed = await self.http.get_or_none(f"{project}/pipelines", unless=[403], **query)
            failed += listed or []
            is_all &= listed is not None and len(listed) < _PAGE
        otherwise: CheckState | None = "other" if is_all else None
        return [self._request(r, "failed" if _is_among(r, failed) else otherwise) for r in found]

    async def find(self, branch: str) -> ForgeRequest | None:
        source = await self._id(self._source)
        found = await self.http.get(f"{self._home}/merge_requests", source_branch=branch)
        ours = [self._request(each) for each in found if each["source_project_id"] == source]
        return max(ours, key=lambda each: each.state is RequestState.OPEN, default=None)

    async def create(self, branch: str, target: str, title: str, body: str) -> ForgeRequest:
        made = await self.http.send(
            "POST",
            f"/projects/{await self._id(self._source)}/merge_requests",
            source_branch=branch,
            target_branch=target,
            target_project_id=await self._id(self._home) if self.fork else None,
            title=title,
            description=body,
        )
        return self._request(made)

    async def description(self, request: ForgeRequest) -> str:
        return (await self.http.get(self._path(request))).get("description") or ""

    async def describe(self, request: ForgeRequest, body: str) -> None:
        await self._write("PUT", request, description=body)

    async def retarget(self, request: ForgeRequest, target: str) -> None:
        await self._write("PUT", request, target_branch=target)

    async def close(self, request: ForgeRequest) -> None:
        await self._write("PUT", request, state_event="close")

    async def comments(self, topic: Topic) -> list[ForgeComment]:
        threads = await self.http.pages(f"{self._path(topic)}/discussions", per_page=_PAGE)
        notes = [(note, thread) for thread in threads for note in thread["notes"]]
        notes.sort(key=lambda each: each[0]["id"])
        found = [_comment(note, thread) for note, thread in notes if not note["system"]]
        events = [note for note, _ in notes if note["system"]]
        return [*found, *(_verdicts(events, topic.head) if isinstance(topic, ForgeRequest) else ())]

    async def comment(self, topic: Topic, text: str, thread: str | None = None) -> None:
        within = f"/discussions/{thread}" if thread else ""
        await self._write("POST", topic, f"{within}/notes", body=text)

    async def has_draft_review(self, request: ForgeRequest) -> bool:
        return False  # GitLab keeps drafts apart from notes

    async def check_state(self, request: ForgeRequest) -> CheckState:
        pipeline = await self._pipeline(request)
        return _CHECK_STATES.get(pipeline["status"], "other") if pipeline else "other"

    async def failed_checks(self, request: ForgeRequest) -> list[FailedCheck]:
        pipeline = await self._pipeline(request)
        if not pipeline or pipeline["status"] != "failed":
            return []
        return await self._failures(pipeline, "The pipeline", MAX_FAILED_CHECKS)

    async def issues(self, label: str) -> list[Issue]:
        query: dict[str, Any] = {"state": "opened", "labels": label, "per_page": _PAGE}
        return [
            Issue(i["iid"], i["web_url"], _login(i), "", i["title"], i["description"] or "")
            for i in await self.http.pages(f"{self._home}/issues", **query)
        ]

    async def labels(self, number: int) -> list[str] | None:
        issue = await self.http.get_or_none(f"{self._home}/issues/{number}")
        return issue and (issue["labels"] if issue["state"] == "opened" else [])

    async def blockers(self, issue: Issue) -> list[int]:
        return [
            each["iid"]
            for each in await self.http.get(f"{self._path(issue)}/links")
            if (each["link_type"], each["state"]) == ("is_blocked_by", "opened")
            and each["web_url"].partition("/-/")[0] == issue.url.partition("/-/")[0]
        ]

    async def _about(self, project: str) -> Any:
        if project not in self._projects:
            self._projects[project] = await self.http.get(project)
        return self._projects[project]

    async def _id(self, project: str) -> int:
        return int((await self._about(project))["id"])

    async def _write(self, method: str, topic: Topic, route: str = "", **fields: object) -> None:
        """By the project's id. An earlier name of it works only for reading."""
        home = f"/projects/{await self._id(self._home)}"
        await self.http.send(method, self._path(topic, home) + route, **fields)

    async def _has_ci(self, project: str) -> bool:
        return bool((await self._about(project)).get("builds_access_level") != "disabled")

    async def _pipeline(self, request: ForgeRequest) -> Any:
        """The latest pipeline, if that is of the request's present commit."""
        found = await self.http.get(self._path(request))
        if "head_pipeline" not in found and await self._has_ci(self._home):
            raise Forbidden(f"The token may not read the pipelines of {request.url}.")
        if (pipeline := found.get("head_pipeline")) and pipeline["sha"] != request.head:
            # It has run on the result of a merge, or else on the commit before the last push.
            commit = f"/projects/{pipeline['project_id']}/repository/commits/{pipeline['sha']}"
            return pipeline if request.head in (await self.http.get(commit))["parent_ids"] else None
        return pipeline

    async def _failures(self, pipeline: Any, name: str, most: int) -> list[FailedCheck]:
        """The pipeline's failed jobs, with those of the pipelines that it has triggered."""
        project, checks = f"/projects/{pipeline['project_id']}", list[FailedCheck]()
        home, link = f"{project}/pipelines/{pipeline['id']}", pipeline["web_url"]
        try:
            jobs = await self._failed_jobs(f"{home}/jobs") + await self._failed_triggers(home)
        except ForgeError as error:  # it may be in a project that the token cannot see
            return [FailedCheck(name, link, str(error))]
        for job in jobs:
            if len(checks) == most:
                break
            check = FailedCheck(job["name"], job.get("failure_reason") or link)
            if child := job.get("downstream_pipeline"):
                checks += await self._failures(child, check.name, most - len(checks))
            elif "downstream_pipeline" in job:  # it could not be created
                checks.append(check)
            else:
                log = f"{project}/jobs/{job['id']}/trace"
                checks.append(await self.http.with_log(check, log, partial(_SECTION_MARK.sub, "")))
        return checks or [FailedCheck(name, pipeline.get("yaml_errors") or link)]

    async def _failed_jobs(self, path: str) -> list[Any]:
        jobs = await self.http.pages(path, scope="failed", per_page=_PAGE)
        return [each for each in jobs if not each["allow_failure"]]

    async def _failed_triggers(self, pipeline: str) -> list[Any]:
        try:
            return await self._failed_jobs(f"{pipeline}/trigger_jobs")
        except ForgeError as error:
            if error.status != 404:
                raise
            return await self._failed_jobs(f"{pipeline}/bridges")  # its name before GitLab 19.2

    def _path(self, topic: Topic, home: str = "") -> str:
        kind = "merge_requests" if isinstance(topic, ForgeRequest) else "issues"
        return f"{home or self._home}/{kind}/{topic.number}"

    def _request(self, found: Any, checks: CheckState | None = None) -> ForgeRequest:
        return ForgeRequest(
            found["iid"],
            found["web_url"],
            _login(found),
            "",
            _STATES.get(found["state"], RequestState.OPEN),
            found["sha"],
            found["target_branch"],
            self.http.version(found["updated_at"], found["user_notes_count"], lag=_LAG_SECONDS),
            checks,
        )


def _is_among(request: Any, pipelines: Sequence[Any]) -> bool:
    merged_result = f"refs/merge-requests/{request['iid']}/merge"
    return any(request["sha"] == each["sha"] or each["ref"] == merged_result for each in pipelines)


def _project(address: Address) -> str:
    return f"/projects/{quote(address.path, safe='')}"


def _login(written: Any) -> str:
    return str(written["author"]["username"])


def _comment(note: Any, thread: Any) -> ForgeComment:
    place = note.get("position") or {}
    return ForgeComment(
        str(note["id"]),
        _login(note),
        note["body"],
        thread=None if thread["individual_note"] else thread["id"],
        path=place.get("new_path"),
        line=place.get("new_line") or place.get("old_line"),
        is_resolved=bool(note.get("resolved")),
    )


def _verdicts(events: Sequence[Any], head: str) -> Iterator[ForgeComment]:
    """Each person's verdict since the last push. GitLab's approvals name no commit."""
    standing: dict[str, ForgeComment] = {}
    for event in events:
        who, what, key = _login(event), event["body"], str(event["id"])
        if re.match(r"added \d+ commit", what):
            standing.clear()
        elif what.startswith("approved this merge request"):
            standing[who] = ForgeComment(key, who, "", "approved", head)
        elif what.startswith("requested changes"):
            standing[who] = ForgeComment(key, who, "", "changes", head)
        elif what.startswith("unapproved this merge request"):
            standing.pop(who, None)
    yield from standing.values()
