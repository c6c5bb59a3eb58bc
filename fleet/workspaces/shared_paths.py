"""What a worktree gets from the checkout beyond git: the paths of `share` and of `copy`."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from glob import escape
from pathlib import Path, PurePosixPath
from typing import Self

from board.errors import InvalidInput
from fleet import folders
from fleet.config.schema import Config
from fleet.git.command import Git, zero_separated
from fleet.project import Project
from fleet.workspaces.manifests import Manifests, fingerprint
from mcp_servers.sandbox.spec import SandboxSpec, Sharing

_ENVIRONMENTS = (".venv", "venv", "node_modules")


def can_share(config: Config, sharing: Sharing) -> bool:
    """With `setup`, sharing needs overlays that keep its writes to shared folders and caches."""
    return not config.setup or sharing is Sharing.LAYERED


@dataclass(frozen=True)
class SharedPaths:
    shared: Sequence[str]
    copied: Sequence[str]
    # The checkout's manifests. Shared folders were installed from these, so they fit only these.
    manifests: dict[str, bytes]
    notices: Sequence[str]
    # The folder that the `copied` paths are copied from.
    source: Path
    # The checkout's tracked files, and their folders.
    in_git: Set[str]

    @classmethod
    async def find(cls, project: Project, config: Config, sharing: Sharing) -> Self:
        root, settings = project.checkout, config.workspace
        tracked = await Git(root).fields("ls-files", "-z")
        manifests = list(filter(Manifests(config.setup).__contains__, tracked))
        packages = {".", *(str(PurePosixPath(path).parent) for path in manifests)}
        in_git = {
            *tracked,
            *(str(folder) for path in tracked for folder in PurePosixPath(path).parents),
        }

        wanted = settings.share
        if wanted is None:
            wanted = [*_ENVIRONMENTS, *await _ignored_on_path(root, in_git)]
        shared = _matches(root, wanted, packages)
        copied = _matches(root, settings.copy_, ["."])
        for path in in_git.intersection([*copied, *(shared if settings.share else ())]):
            raise InvalidInput(
                f"{path} is in git, so every worktree has its own.",
                "List only ignored paths under share and copy.",
            )
        shared = [path for path in shared if path not in in_git]
        notices = [
            f"{glob} is listed under [workspace], but the checkout has no such path."
            for glob in (*(settings.share or ()), *settings.copy_)
            if not _matches(root, [glob], packages)
        ]
        if shared and (sharing is Sharing.NONE or not can_share(config, sharing)):
            if not config.setup:
                notices.append(
                    f"Cards do not get {', '.join(shared[:3])}: sharing needs bubblewrap. "
                    "Use setup or copy in fleet.toml."
                )
            shared = []
        return cls(shared, copied, fingerprint(root, manifests), notices, root, in_git)

    def copy_into(self, spec: SandboxSpec) -> None:
        for path in filter(spec.is_plain, self.copied):
            source, target = self.source / path, spec.worktree / path
            folders.remove(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, symlinks=True)
            else:
                shutil.copy2(source, target)


async def _ignored_on_path(root: Path, in_git: Set[str]) -> list[str]:
    """The ignored folders, such as .direnv or .pixi, that the user's shell takes programs from.

    A plain bin/ is left out. It often holds the project's own build, which a card must redo.
    """
    entries = map(Path, os.environ.get("PATH", "").split(os.pathsep))
    inside = [entry.relative_to(root) for entry in entries if entry.is_relative_to(root)]
    outermost = {
        next((str(each) for each in (*path.parents[-2::-1], path) if str(each) not in in_git), "")
        for path in inside
    }
    tools = (p for p in outermost if re.search(r"(^|/)\.\w", p) or (root / p / "lib").is_dir())
    if not (listed := zero_separated(tools)):
        return []
    ignored = await Git(root).try_run("check-ignore", "-z", "--stdin", stdin=listed)
    return [f"./{escape(path)}" for path in ignored.text.split("\0")[:-1]]


def _matches(root: Path, globs: Iterable[str], packages: Iterable[str]) -> list[str]:
    """Expand the globs. A bare name also matches in each package, as nested node_modules need."""
    found = {
        str(path.relative_to(root))
        for glob in globs
        for package in (["."] if "/" in glob else packages)
        for path in (root / package).glob(glob)
        if path.exists()
    }
    return sorted(path for path in found if found.isdisjoint(map(str, PurePosixPath(path).parents)))
