"""The `Forge` interface: what fleet needs from GitHub, GitLab, Gitea or Forgejo.

location.py     Which forge and repository does a base go to, and with which login?
http.py         Paging and errors, for `github.py`, `gitlab.py` and `gitea.py`.
                GitHub's also uses `github_graphql.py` and `github_checks.py`.
rate_limits.py  Has a call come too soon, and how long is the wait?
without_api.py  Only opens pull requests, through `gh` or by a link.

A refusal is raised. It is never returned as an empty answer.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

from board.cards import RequestState

CheckState = Literal["failed", "pending", "other"]


@dataclass(frozen=True, slots=True)
class Topic:
    """An issue or a pull request: something that takes comments."""

    number: int
    url: str
    author: str
    # GitHub's id for it.
    node: str


@dataclass(frozen=True, slots=True)
class ForgeRequest(Topic):
    state: RequestState
    head: str
    target: str
    # Changes with each comment and review. Empty if it is too new to be sure of that.
    version: str
    # None if the forge can tell only with one more call for each request.
    checks: CheckState | None


@dataclass(frozen=True, slots=True)
class Issue(Topic):
    title: str
    body: str


@dataclass(frozen=True, slots=True)
class ForgeComment:
    # Unique within its request.
    id: str
    author: str
    text: str
    # For a review: its verdict, and the commit that it was given on.
    verdict: Literal["approved", "changes"] | None = None
    commit: str | None = None
    # Where an answer goes. None for a comment on the request as a whole.
    thread: str | None = None
    path: str | None = None
    line: int | None = None
    # The lines of the diff that end with the one commented on.
    code: str = ""
    is_resolved: bool = False
    # True if the forge has said, along with the comment, that its author may write.
    by_a_writer: bool = False


@dataclass(frozen=True, slots=True)
class FailedCheck:
    name: str
    # The end of its log, or else what the check says of itself.
    log: str
    # Why it has a log that could not be read.
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Right:
    """Something that a token needs, and a call that fails without it.

    A POST is sent with no fields. So it creates nothing, and is invalid if it is not forbidden.
    """

    # In the forge's own words.
    name: str
    purpose: str
    method: Literal["GET", "POST"]
    path: str
    is_essential: bool = True


class Opener(Protocol):
    """The part of a forge that opens pull requests."""

    async def me(self) -> str:
        """The login that the token belongs to."""

    async def find(self, branch: str) -> ForgeRequest | None:
        """The open request from this branch, or else the latest, whoever opened it."""

    async def create(self, branch: str, target: str, title: str, body: str) -> ForgeRequest: ...

    async def description(self, request: ForgeRequest) -> str:
        """As it is now. A person may have edited it since the request was read."""

    async def describe(self, request: ForgeRequest, body: str) -> None: ...

    async def close(self, request: ForgeRequest) -> None: ...


class Forge(Opener, Protocol):
    """An instance serves one sync, so it may remember what it has read."""

    # Whether a request's `version` changes when one of its comments is edited.
    version_shows_edits: ClassVar[bool]

    async def pushes_to_a_fork(self) -> bool:
        """Two names do not tell, since one may be the repository's earlier name."""

    async def missing_rights(self, branch: str, *, for_issues: bool) -> list[Right]:
        """What the token lacks. `branch` is one that the repository has."""

    async def may_write(self, login: str) -> bool: ...

    async def retarget(self, request: ForgeRequest, target: str) -> None: ...

    async def requests(self, numbers: Collection[int]) -> list[ForgeRequest]:
        """These requests, in a few calls however many they are."""

    async def comments(self, topic: Topic) -> list[ForgeComment]:
        """With a request's reviews, but not those that are still drafts."""

    async def comment(self, topic: Topic, text: str, thread: str | None = None) -> None: ...

    async def has_draft_review(self, request: ForgeRequest) -> bool:
        """Whether the token's owner has a draft that a reply in a thread would join or publish."""

    async def check_state(self, request: ForgeRequest) -> CheckState: ...

    async def failed_checks(self, request: ForgeRequest) -> Sequence[FailedCheck]: ...

    async def issues(self, label: str) -> list[Issue]:
        """All open issues with this label."""

    async def labels(self, number: int) -> list[str] | None:
        """An issue's labels, or none if it is closed. None if it is either hidden or deleted."""

    async def blockers(self, issue: Issue) -> list[int]:
        """The numbers of the repository's open issues that block this one."""
