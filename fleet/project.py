"""A repository, and the places where fleet keeps what belongs to it."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import platformdirs

from board.errors import EnvironmentProblem
from fleet.config.files import FILE_NAME
from fleet.git.command import Git, check_version, run_directly
from fleet.git.flushing import Flusher
from fleet.git.repository import Repository

_OPENED = re.compile(r"-[0-9a-f]{10}/open(-\d+)?/card-\d+-[^/]+$")


@dataclass(frozen=True)
class Project:
    checkout: Path
    # The common git directory, which all of the repository's worktrees share.
    git_dir: Path

    @classmethod
    async def find(cls, start: Path) -> Self:
        check_version()
        project, entry = cls._around(start)
        if not project.has_opened(project.checkout, entry):
            project._refuse_inner_config(start.resolve())
            return project
        # Inside a card's worktree, use the user's checkout: the agent may have changed fleet.toml.
        for checkout in (project.checkout.parent.parent / "checkout", project.git_dir.parent):
            with suppress(EnvironmentProblem):
                if (found := cls._around(checkout)[0]).git_dir == project.git_dir:
                    return found
        raise EnvironmentProblem(
            f"{project.checkout} is a card's worktree, and its checkout has moved.",
            "Run fleet in your project's folder.",
        )

    @classmethod
    def _around(cls, folder: Path) -> tuple[Self, str]:
        """Also returns git's name for the worktree."""
        wanted = ("--show-toplevel", "--git-common-dir", "--git-dir")
        found = run_directly(folder, "rev-parse", "--path-format=absolute", *wanted)
        if found.ok:
            checkout, common, own = (Path(line).resolve() for line in found.text.split("\n"))
            return cls(checkout, common), own.name
        fix = "Go to your project's folder, or make it a repository with `git init`."
        if any(map(_is_opened, (folder, *folder.parents))):
            fix = "Run `fleet open` for this card in your project's folder. It keeps your edits."
        raise EnvironmentProblem(
            f"{folder} is not in a git checkout that fleet can use.\n{found.error}", fix
        )

    def _refuse_inner_config(self, start: Path) -> None:
        """Someone who runs fleet beside such a file would take its checks to hold."""
        for folder in (each for each in (start, *start.parents) if self.checkout in each.parents):
            if (folder / FILE_NAME).exists():
                inner = folder.relative_to(self.checkout)
                raise EnvironmentProblem(
                    f"{inner / FILE_NAME} would not be read: a repository has one board, whose "
                    f"{FILE_NAME} is at its root.",
                    f"Move its settings there, with checks such as `cd {inner} && …`. "
                    f"Or run fleet in {self.checkout}, to do without them.",
                )

    @cached_property
    def repository(self) -> Repository:
        return Repository(Git(self.checkout, flusher=Flusher(self.git_dir)), self.git_dir)

    @property
    def board_folder(self) -> Path:
        return self.git_dir / "fleet"

    @property
    def outputs(self) -> Path:
        """The folder for attachments, images, and the full text of tool results that were cut."""
        return self.board_folder / "outputs"

    @cached_property
    def home(self) -> Path:
        """Where new worktrees go.

        It changes when the repository moves, so ask git where an existing worktree is.
        """
        name = self.git_dir.parent.name if self.git_dir.name == ".git" else self.git_dir.name
        digest = hashlib.sha256(os.fsencode(self.git_dir)).hexdigest()[:10]
        return fleet_home() / f"{name}-{digest}"

    @property
    def external_homes(self) -> Path:
        """The folder that holds a home directory for each card's external agent."""
        return self.home / "guests"

    def opened_record(self, name: str) -> Path:
        """The file that lists what fleet has added to a `fleet open` worktree."""
        return self.board_folder / "opened" / f"{name}.json"

    def has_opened(self, path: Path, name: str) -> bool:
        """Whether `fleet open` made this worktree. The record finds one that has been moved."""
        return _is_opened(path) or self.opened_record(name).exists()

    def make_home(self) -> Path:
        if self.home.is_relative_to(self.checkout):
            raise EnvironmentProblem(
                f"Worktrees would lie inside your checkout, in {self.home}.",
                "Set FLEET_HOME to a folder outside it.",
            )
        self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        link = self.home / "checkout"
        if link.resolve() != self.checkout:
            link.unlink(missing_ok=True)
            link.symlink_to(self.checkout)
        return self.home


def _is_opened(path: Path) -> bool:
    """Whether this is where `fleet open` puts a worktree, in any repository's home."""
    return bool(_OPENED.search(path.as_posix()))


def fleet_home() -> Path:
    named = os.environ.get("FLEET_HOME")
    try:
        home = Path(named).expanduser() if named else platformdirs.user_state_path("fleet")
        return home.resolve()
    except RuntimeError as error:  # an unknown user after ~, or a loop of symlinks
        raise EnvironmentProblem(
            f"FLEET_HOME is {named!r}, which leads to no folder: {error}",
            "Set it to a folder's full path, or unset it.",
        ) from error
