"""A repository, and the places where fleet keeps what belongs to it."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import platformdirs

from board.errors import EnvironmentProblem
from fleet.git.command import Git, check_version, run_directly
from fleet.git.repository import Repository


@dataclass(frozen=True)
class Project:
    checkout: Path
    # The common git directory, which all of the repository's worktrees share.
    git_dir: Path

    @classmethod
    async def find(cls, start: Path) -> Self:
        check_version()
        found = run_directly(
            start, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"
        )
        if not found.ok:
            raise EnvironmentProblem(
                f"{start} is not in a git checkout that fleet can use.\n{found.error}",
                "Go to your project's folder, or make it a repository with `git init`.",
            )
        project = cls(*(Path(line).resolve() for line in found.text.split("\n")))
        # Inside a card's worktree, use the user's checkout: the agent may have changed fleet.toml.
        home = project.home / "checkout"
        if project.checkout.is_relative_to(project.home) and home.is_symlink():
            return cls(home.resolve(), project.git_dir)
        return project

    @cached_property
    def repository(self) -> Repository:
        return Repository(Git(self.checkout), self.git_dir)

    @property
    def board_folder(self) -> Path:
        return self.git_dir / "fleet"

    @property
    def outputs(self) -> Path:
        """The folder for the full text of tool results that were cut for the model."""
        return self.board_folder / "outputs"

    @cached_property
    def home(self) -> Path:
        """Where this repository's worktrees live."""
        name = self.git_dir.parent.name if self.git_dir.name == ".git" else self.git_dir.name
        digest = hashlib.sha256(os.fsencode(self.git_dir)).hexdigest()[:10]
        return fleet_home() / f"{name}-{digest}"

    @property
    def external_homes(self) -> Path:
        """The folder that holds a home directory for each card's external agent."""
        return self.home / "guests"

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


def fleet_home() -> Path:
    named = os.environ.get("FLEET_HOME")
    return (Path(named).expanduser() if named else platformdirs.user_state_path("fleet")).resolve()
