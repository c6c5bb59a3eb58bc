"""Refs, commits and merges, with no checkout."""

import asyncio
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from platformdirs.unix import Unix

from board.cards import Work
from fleet.git.additions.conflicted import Conflicted
from fleet.git.bounded_dict import BoundedDict
from fleet.git.command import Git, GitError, zero_separated
from fleet.git.merge_report import MergeReport
from fleet.git.objects import Objects
from fleet.git.settings import Settings

_FALLBACK_IDENTITY = {"user.name": "fleet", "user.email": "fleet@localhost"}
_CHANGE_TRAILER = re.compile(r"^\s*Fleet-Change: ([0-9a-f]{32,})\s*$", re.MULTILINE)
_CARD_TRAILER = re.compile(r"^\s*Fleet-Card: (\S+)\s*$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    parent: str
    message: str
    # The environment variables that would make a commit by the same author.
    author: Mapping[str, str]

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def email(self) -> str:
        return self.author["GIT_AUTHOR_EMAIL"]

    @property
    def cards(self) -> list[str]:
        return _CARD_TRAILER.findall(self.message)

    @property
    def changes(self) -> list[str]:
        """The identities in its trailers. A squash has several."""
        return _CHANGE_TRAILER.findall(self.message)

    @property
    def identity(self) -> str:
        """What stays the same when the commit is replayed. With no trailer, that is its hash."""
        return next(iter(self.changes), self.id)

    @property
    def work(self) -> Work:
        return Work(self.parent, self.id)


@dataclass(frozen=True, slots=True)
class Merge:
    # Where there are conflicts, it holds their markers.
    tree: str
    clean: bool = True
    conflicts: Sequence[str] = ()
    # Git's message for each conflict, since not all of them leave markers.
    notes: Sequence[str] = ()


class Repository:
    def __init__(self, git: Git, git_dir: Path) -> None:
        self.git = git
        self.git_dir = git_dir
        # Git's commands race with one another over the list of worktrees.
        self.worktree_lock: AbstractAsyncContextManager[object] = asyncio.Lock()
        self._committer: Git | None = None
        self._settings: Settings | None = None
        self.objects = Objects(git)
        # The first parent and the message of each commit that this process has made.
        self.made: BoundedDict[tuple[str, str]] = BoundedDict()

    async def resolve(self, name: str) -> str | None:
        (commit,) = await self.objects.ids([f"{name}^{{commit}}"])
        return commit

    async def tree_of(self, commit: str) -> str:
        (tree,) = await self.objects.ids([f"{commit}^{{tree}}"])
        return tree or await self.git("rev-parse", f"{commit}^{{tree}}")  # which says what is wrong

    async def contains(self, tip: str, commit: str) -> bool:
        is_it = tip == commit
        return is_it or (await self.git.try_run("merge-base", "--is-ancestor", commit, tip)).ok

    async def is_shallow(self) -> bool:
        return await self.git("rev-parse", "--is-shallow-repository") == "true"

    async def settings(self) -> Settings:
        return await Settings.of(self.git)

    async def lasting_settings(self) -> Settings:
        """Read once, for what is asked often and need not follow a change of the config."""
        self._settings = self._settings or await self.settings()
        return self._settings

    def ignore_rules(self, settings: Settings) -> bytes:
        """The ignore rules that are not committed: the user's global ones and this clone's."""
        usual = Unix("git").user_config_path / "ignore"
        files = (settings.path("core.excludesfile") or usual, self.git_dir / "info/exclude")
        return b"\n".join(file.read_bytes() for file in files if os.access(file, os.R_OK))

    async def refs(self, *prefixes: str) -> dict[str, str]:
        listed = await self.git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
        return {
            ref: commit for ref, _, commit in (line.partition(" ") for line in listed.splitlines())
        }

    async def branches(self) -> list[str]:
        return [ref.removeprefix("refs/heads/") for ref in await self.refs("refs/heads")]

    async def log(self, *selection: str, paths: Sequence[str] = ()) -> list[Commit]:
        """The selected commits, oldest first."""
        fields = await self.git.fields(
            "log",
            "-z",
            "--reverse",
            "--topo-order",
            "--format=%H %P%n%an%n%ae%n%aI%n%B",
            *selection,
            "--",
            *paths,
        )
        return [_parse_commit(field) for field in fields]

    async def commits_of(self, work: Work) -> list[Commit]:
        return await self.since(work.head, [work.base], "--first-parent")

    async def since(self, tip: str, older: Sequence[str], *options: str) -> list[Commit]:
        """The commits that `tip` has, and none of the `older` ones does."""
        return [] if tip in older else await self.log(*options, tip, *(f"^{c}" for c in older))

    async def files(self, work: Work) -> list[str]:
        return await self.git.fields("diff-tree", "-r", "-z", "--name-only", work.base, work.head)

    async def files_of(self, commits: Sequence[Commit]) -> dict[str, set[str]]:
        """The paths that each commit changes, by its id, in one git command. A merge has none."""
        files: dict[str, set[str]] = {commit.id: set() for commit in commits}
        command = ("diff-tree", "--stdin", "--root", "--raw", "-r", "-z")
        output = await self.git(*command, stdin="".join(f"{each}\n" for each in files))
        fields, paths = iter(output.split("\0")[:-1]), set[str]()
        for field in fields:
            if field.startswith(":"):
                paths.add(next(fields))
            else:
                paths = files[field]
        return files

    async def committer(self) -> str:
        """The name and address under which commits are made."""
        return (await self.committer_now()).rpartition(">")[0] + ">"

    async def committer_now(self) -> str:
        """The same with the time, as a commit has it."""
        return await (await self._with_identity())("var", "GIT_COMMITTER_IDENT")

    async def own_email(self) -> str:
        ident = await (await self._with_identity())("var", "GIT_AUTHOR_IDENT")
        return ident.partition("<")[2].partition(">")[0]

    async def commit(
        self,
        tree: str,
        parents: Sequence[str],
        message: str,
        *,
        author: Mapping[str, str] | None = None,
        public: bool = False,
    ) -> str:
        """Make a commit. A `public` one may reach the base, so it is signed if the user signs."""
        git = (await self._with_identity()).with_env(**author or {})
        signs = public and await self.signs()
        options = [word for parent in parents for word in ("-p", parent)]
        commit = await replace(git, terminal=signs)(
            "commit-tree",
            "-S" if signs else "--no-gpg-sign",
            *options,
            tree,
            stdin=message.rstrip() + "\n",
        )
        self.made[commit] = parents[0] if parents else "", message
        return commit

    async def write_tree(self, entries: Iterable[str], *, over: str | None = None) -> str:
        """A tree of these `--index-info` entries, on the files of `over`. A later entry wins."""
        with tempfile.TemporaryDirectory(prefix="fleet-") as folder:
            git = self.git.with_env(GIT_INDEX_FILE=f"{folder}/index")
            if over:
                await git("read-tree", "--no-sparse-checkout", over)
            await git("update-index", "-z", "--index-info", stdin=zero_separated(entries))
            return await git("write-tree")

    async def signs(self) -> bool:
        return (await self.lasting_settings()).is_on("commit.gpgsign")

    async def set_ref(self, ref: str, commit: str, *, expected: str | None = None) -> None:
        """With `expected`, this is a compare-and-swap. "" expects that the ref does not exist."""
        old = [] if expected is None else [expected]
        await self.git("update-ref", "-m", "fleet", ref, commit, *old)

    async def change_refs(self, *commands: str) -> None:
        """Apply commands for `git update-ref --stdin`, all or none."""
        if commands:
            lines = "".join(f"{command}\n" for command in commands)
            await self.git("update-ref", "-m", "fleet", "--stdin", stdin=lines)

    async def delete_ref(self, ref: str, expected: str) -> None:
        await self.git("update-ref", "-d", ref, expected)

    async def apply(self, work: Work, onto: str, *, checked: bool = False) -> Merge:
        """Apply the change to another commit, however the two are related.

        Additions at one place are merged: in prose always, and in code if the tree is `checked`
        before it lands, or is only compared with another.
        """
        if work.base == onto:
            return Merge(await self.tree_of(work.head))
        # Git 2.38 cannot be told a merge base, so `onto` is restated as a child of the one we mean.
        ours = await self.commit(f"{onto}^{{tree}}", [work.base], "Stand-in for a merge")
        merged = await self.git.try_run("merge-tree", "--write-tree", "-z", ours, work.head)
        if not merged.text:
            raise GitError(f"`git merge-tree` failed:\n{merged.error}")
        report = MergeReport.parse(merged.text)
        entries = await self._merge_additions(report, work.base, onto, checked)
        tree = await self.write_tree(entries.values(), over=report.tree) if entries else report.tree
        conflicts = [path for path in report.files if path not in entries]
        notes = [
            note.text.replace(ours, "their work").replace(work.head, "yours")
            for note in report.notes
            if entries.keys().isdisjoint(note.paths)
        ]
        clean = merged.ok or (bool(entries) and not conflicts and not notes)
        return Merge(tree, clean, conflicts, notes)

    async def _merge_additions(
        self, report: MergeReport, base: str, onto: str, checked: bool
    ) -> dict[str, str]:
        """Index entries, by path, for the conflicted files that need no agent."""
        if not (files := report.in_content()):
            return {}
        from fleet.git.additions.rule import merge_additions  # its parsers are slow to load

        fork, entries = await self.merge_base(base, onto), {}
        for path, stages in files.items():
            blobs = (stages.base, stages.ours, stages.theirs)
            texts = [os.fsdecode(await self.git.blob(each)) for each in blobs]
            file = Conflicted(path, texts[0], texts[1], texts[2], checked)
            if fork and fork != base:
                before = await self.git.try_run("cat-file", "blob", f"{fork}:{path}")
                file = replace(file, fork=before.text)
            if (text := await asyncio.to_thread(merge_additions, file)) is not None:
                blob = await self.git("hash-object", "-w", "--stdin", stdin=text)
                entries[path] = f"{stages.mode} {blob}\t{path}"
        return entries

    async def repeatable_merge(self, ours: str, theirs: str, message: str) -> str | None:
        """A merge commit, which is the same one each time. None if the two conflict."""
        merged = await self.git.try_run("merge-tree", "--write-tree", ours, theirs)
        if not merged.ok:
            return None
        date = await self.git("log", "-1", "--format=%cI", theirs, "--")
        dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        return await self.commit(merged.text, [ours, theirs], message, author=dates)

    async def merge_base(self, one: str, other: str) -> str | None:
        return (await self.git.try_run("merge-base", one, other)).text or None

    async def checked_out_at(self, ref: str) -> Path | None:
        """The worktree that has this branch checked out. Moving it would leave a staged revert."""
        folder = (await self.checkouts()).get(ref)
        # The list misplaces a checkout whose git directory lies elsewhere.
        if folder and (await self.git.try_run("symbolic-ref", "-q", "HEAD")).text == ref:
            return self.git.folder
        return folder

    async def checkouts(self) -> dict[str, Path]:
        async with self.worktree_lock:
            listing = await self.git("worktree", "list", "--porcelain", "-z")
        found = {}
        for entry in listing.split("\0\0"):
            facts = dict(line.partition(" ")[::2] for line in entry.split("\0"))
            if "branch" in facts and "prunable" not in facts:
                found[facts["branch"]] = Path(facts["worktree"])
        return found

    async def _with_identity(self) -> Git:
        if self._committer is None:
            strict = replace(self.git, settings={"user.useConfigOnly": "true"})
            known = [
                (await strict.try_run("var", f"GIT_{role}_IDENT")).ok
                for role in ("AUTHOR", "COMMITTER")
            ]
            self._committer = (
                self.git if all(known) else replace(self.git, settings=_FALLBACK_IDENTITY)
            )
        return self._committer


def _parse_commit(text: str) -> Commit:
    ids, name, email, date, message = text.split("\n", 4)
    commit, parent, *_ = ids.split(" ")
    author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
    return Commit(commit, parent, message, author)
