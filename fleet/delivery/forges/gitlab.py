"""GitLab."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from board.cards import RequestState
from fleet.delivery.forges import CheckState, FailedCheck, ForgeComment, ForgeRequest, Issue, Topic
from fleet.delivery.forges.http import MAX_FAILED_CHECKS, Http
from fleet.delivery.forges.location import Address

_PAGE = 100
_DEVELOPER = 30
_STATES = {"merged": RequestState.MERGED, "closed": RequestState.CLOSED}
# A note changes its request's `updated_at` at most once a minute.
_LAG_SECONDS = 62
_SECTION_MARK = re.compile(r"section_(start|end):\d+:[^\r\n]*\r")


@dataclass
class GitLab:
    http: Http
    repository: Address
    fork: Address | None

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

    async def may_write(self, login: str) -> bool:
        members = await self.http.pages(f"{self._home}/members/all", query=login, per_page=_PAGE)
        return any(m["username"] == login and m["access_level"] >= _DEVELOPER for m in members)

    async def requests(self, numbers: Collection[int]) -> list[ForgeRequest]:
        found, wanted = [], list(numbers)
        for start in range(0, len(wanted), _PAGE):
            query: dict[str, Any] = {"iids[]": wanted[start:][:_PAGE], "per_page": _PAGE}
            found += await self.http.get(f"{self._home}/merge_requests", **query)
        # Only a single request comes with its pipeline.
        query = {"status": "failed", "order_by": "updated_at", "per_page": _PAGE}
        failed = await self.http.get_or_none(f"{self._source}/pipelines", **query) or []
        return [self._request(each, failed) for each in found]

    async def find(self, branch: str) -> ForgeRequest | None:
        source = (await self.http.get(self._source))["id"]
        found = await self.http.get(f"{self._home}/merge_requests", source_branch=branch)
        ours = [self._request(each) for each in found if each["source_project_id"] == source]
        return max(ours, key=lambda each: each.state is RequestState.OPEN, default=None)

    async def create(self, branch: str, target: str, title: str, body: str) -> ForgeRequest:
        made = await self.http.send(
            "POST",
            f"{self._source}/merge_requests",
            source_branch=branch,
            target_branch=target,
            target_project_id=(await self.http.get(self._home))["id"] if self.fork else None,
            title=title,
            description=body,
        )
        return self._request(made)

    async def update(self, request: ForgeRequest, target: str, body: str) -> None:
        await self.http.send("PUT", self._path(request), target_branch=target, description=body)

    async def close(self, request: ForgeRequest) -> None:
        await self.http.send("PUT", self._path(request), state_event="close")

    async def comments(self, topic: Topic) -> list[ForgeComment]:
        threads = await self.http.pages(f"{self._path(topic)}/discussions", per_page=_PAGE)
        notes = [(note, thread) for thread in threads for note in thread["notes"]]
        notes.sort(key=lambda each: each[0]["id"])
        found = [_comment(note, thread) for note, thread in notes if not note["system"]]
        events = [note for note, _ in notes if note["system"]]
        return [*found, *(_verdicts(events, topic.head) if isinstance(topic, ForgeRequest) else ())]

    async def comment(self, topic: Topic, text: str, thread: str | None = None) -> None:
        within = f"/discussions/{thread}" if thread else ""
        await self.http.send("POST", f"{self._path(topic)}{within}/notes", body=text)

    async def check_state(self, request: ForgeRequest) -> CheckState:
        return request.checks or "other"

    async def failed_checks(self, request: ForgeRequest) -> list[FailedCheck]:
        pipeline = (await self.http.get(self._path(request))).get("head_pipeline")
        if not pipeline or pipeline["status"] != "failed":
            return []
        home = f"/projects/{pipeline['project_id']}"
        jobs = await self.http.get(f"{home}/pipelines/{pipeline['id']}/jobs", scope="failed")
        checks = []
        for job in [each for each in jobs if not each["allow_failure"]][:MAX_FAILED_CHECKS]:
            log = await self.http.end_of_log(f"{home}/jobs/{job['id']}/trace")
            checks.append(FailedCheck(job["name"], _SECTION_MARK.sub("", log)))
        return checks or [FailedCheck("The pipeline", pipeline["web_url"])]

    async def issues(self, label: str) -> list[Issue]:
        query = {"state": "opened", "labels": label, "per_page": _PAGE}
        return [
            Issue(i["iid"], i["web_url"], _login(i), "", i["title"], i["description"] or "")
            for i in await self.http.pages(f"{self._home}/issues", **query)
        ]

    async def blockers(self, issue: Issue) -> list[int]:
        return [
            each["iid"]
            for each in await self.http.get(f"{self._path(issue)}/links")
            if (each["link_type"], each["state"]) == ("is_blocked_by", "opened")
            and each["web_url"].partition("/-/")[0] == issue.url.partition("/-/")[0]
        ]

    def _path(self, topic: Topic) -> str:
        kind = "merge_requests" if isinstance(topic, ForgeRequest) else "issues"
        return f"{self._home}/{kind}/{topic.number}"

    def _request(self, found: Any, failed_pipelines: Sequence[Any] = ()) -> ForgeRequest:
        merged_result = f"refs/merge-requests/{found['iid']}/merge"
        failed = any(
            found["sha"] == p["sha"] or p["ref"] == merged_result for p in failed_pipelines
        )
        return ForgeRequest(
            found["iid"],
            found["web_url"],
            _login(found),
            "",
            _STATES.get(found["state"], RequestState.OPEN),
            found["sha"],
            found["target_branch"],
            self.http.version(found["updated_at"], found["user_notes_count"], lag=_LAG_SECONDS),
            "failed" if failed else "other",
        )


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
