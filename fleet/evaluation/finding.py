"""Finds the recent commits whose tests fail before their change and pass after it."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from board.concurrency import task_group
from board.errors import InvalidInput
from fleet.evaluation import passes
from fleet.evaluation.judge import Checkout, Judge
from fleet.evaluation.leaks import OutsideFiles
from fleet.evaluation.saved import Saved
from fleet.evaluation.tasks import LeftOut, Reason, Task, subject_of
from fleet.git.command import GitError
from fleet.git.repository import Commit, Repository
from fleet.workspaces import SetupFailed

Examined = Task | LeftOut

_DETAIL_LINES = 15
_DETAIL_CHARS = 2000


async def recent_commits(repository: Repository, revision: str, count: int) -> list[Commit]:
    """Newest first, with messages that are valid text."""
    try:
        commits = await repository.log(
            f"-{count}", "--encoding=UTF-8", "--end-of-options", revision
        )
    except GitError:
        commits = []
    if not (commits or await repository.branches()):
        raise InvalidInput("This repository has no commit yet.", "Tasks are made from commits.")
    if not commits:
        raise InvalidInput(
            f"{revision!r} names no commit of this repository.",
            "Give a branch, a commit, or a range such as v1.0..main.",
        )
    return [
        replace(commit, message=os.fsencode(commit.message).decode(errors="replace"))
        for commit in reversed(commits)
    ]


@dataclass(frozen=True)
class Finder:
    # The user's own.
    repository: Repository
    judge: Judge
    outside: OutsideFiles
    saved: Saved
    # Called for each commit whose tests had to be run.
    on_tried: Callable[[Examined], None]

    async def find(self, commits: Sequence[Commit], wanted: int, at_once: int) -> list[Examined]:
        """Look at the commits in order, until `wanted` of them are tasks."""
        files, found = await self.repository.files_of(commits), dict[str, Examined]()
        waiting, places = iter(commits), wanted

        # A commit holds a place while it is looked at, so timing cannot change which are chosen.
        async def work() -> None:
            nonlocal places
            while places and (commit := next(waiting, None)):
                places -= 1
                found[commit.id] = await self._examine(commit, files[commit.id])
                places += isinstance(found[commit.id], LeftOut)

        async with task_group() as group:
            for _ in range(min(at_once, wanted)):
                group.create_task(work())
        return [found[commit.id] for commit in commits if commit.id in found]

    async def _examine(self, commit: Commit, paths: Collection[str]) -> Examined:
        suite = self.judge.suite
        if reason := await self._unfit(commit, paths):
            return _left_out(commit, reason)
        if not (tests := list(filter(suite.is_test, await self._written_by(commit)))):
            return _left_out(commit, Reason.NO_TESTS)
        sources = sorted(path for path in paths if not suite.is_fixed(path))
        if not sources:
            return _left_out(commit, Reason.NO_CODE)
        if copy := await self.outside.copy_of(self.repository, commit, [*sources, *tests]):
            return _left_out(commit, Reason.LEAKED, str(copy))
        return (
            self.saved.get(commit.id, Task)
            or self.saved.get(commit.id, LeftOut)
            or await self._try(commit, tests, sources)
        )

    async def _unfit(self, commit: Commit, paths: Collection[str]) -> Reason | None:
        if not commit.parent:
            return Reason.NO_PARENT
        if not paths and await self.repository.resolve(f"{commit.id}^2"):
            return Reason.MERGE
        if not subject_of(commit.message):
            return Reason.NO_MESSAGE
        return None if any(map(self.judge.suite.is_test, paths)) else Reason.NO_TESTS

    async def _written_by(self, commit: Commit) -> list[str]:
        command = ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=d")
        return await self.repository.git.fields(*command, commit.parent, commit.id)

    async def _try(self, commit: Commit, tests: list[str], sources: list[str]) -> Examined:
        try:
            await _download(self.repository, commit)
            before = await self.judge.project.copy_tree(self.judge.user, commit.parent)
            async with (
                self.judge.checkout(commit.id) as changed,
                self.judge.checkout(commit.id, code=before) as unchanged,
            ):
                commands = self.judge.suite.commands_for(tests)
                finding = await _compare(commit, unchanged, changed, commands, tests, sources)
            self.saved.put(commit.id, finding)
        except (SetupFailed, GitError) as error:  # not saved, since the network may be to blame
            finding = _left_out(commit, Reason.SETUP_FAILS, str(error))
        self.on_tried(finding)
        return finding


async def _compare(
    commit: Commit,
    unchanged: Checkout,
    changed: Checkout,
    commands: list[str],
    tests: list[str],
    sources: list[str],
) -> Examined:
    first = await changed.run(commands)
    if not any(first.passed.values()):
        return _left_out(commit, Reason.FAILS_AFTER, first.output)
    before = (await unchanged.run(commands, first.seconds)).passed
    after = passes.outside(first.passed, sources)
    if not passes.missing(passes.required(before, after), before):
        reason = Reason.FAILS_AFTER if first.output else Reason.PASSES_BEFORE
        return _left_out(commit, reason, first.output)
    # A test counts only if it gives the same result twice.
    after = passes.in_both(after, (await changed.run(commands, first.seconds)).passed)
    again = (await unchanged.run(commands, first.seconds)).passed
    required, ever = (
        passes.required(passes.in_both(before, again), after),
        passes.in_either(before, again),
    )
    if not passes.missing(required, ever):
        return _left_out(commit, Reason.FLAKY)
    return Task(
        commit.id,
        commit.parent,
        commit.message,
        tests,
        passes.missing(after, ever),
        {command: dict(after[command]) for command in required},
        {command: dict(names) for command, names in required.items()},
        first.seconds,
    )


async def _download(repository: Repository, commit: Commit) -> None:
    """In a partial clone, fetch the commit's files, which a scratch repository cannot do."""
    if (await repository.settings()).is_partial:
        nothing = await repository.git("hash-object", "-t", "tree", "--stdin")
        for each in (commit.parent, commit.id):
            await repository.git("diff-tree", "-r", "--shortstat", nothing, each)


def _left_out(commit: Commit, reason: Reason, output: str = "") -> LeftOut:
    headline, *lines = output.split("\n")
    detail = "\n".join(
        [headline[:_DETAIL_CHARS], "\n".join(lines[-_DETAIL_LINES:])[-_DETAIL_CHARS:]]
    )
    return LeftOut(commit.id, subject_of(commit.message), reason, detail.strip())
