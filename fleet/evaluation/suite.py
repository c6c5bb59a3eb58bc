"""A project's tests: the commands that run them, and the files that an agent must not decide."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from board import globs
from fleet.test_results import files
from fleet.workspaces.manifests import Manifests
from mcp_servers.languages import language_of

# In a command, this stands for the test files that a commit changes.
PLACEHOLDER = "{tests}"
_BUILD_SETTINGS = re.compile(
    r"(^|/)(vite\.config\.\w+|\.cargo/config[.\w]*|GNUmakefile|[Mm]akefile|[Jj]ustfile)$"
)


@dataclass(frozen=True)
class Suite:
    commands: Sequence[str]
    setup: Sequence[str]
    # Globs for tests whose names do not show that they are tests.
    more_tests: Sequence[str] = ()

    def is_test(self, path: str) -> bool:
        return files.is_test(path) or globs.covers(self.more_tests, path)

    def is_fixed(self, path: str) -> bool:
        """Whether work is judged with the real commit's version of this file.

        That also keeps `setup`, which has the network, from running on an agent's manifests.
        """
        return (
            self.is_test(path)
            or files.is_settings(path)
            or bool(_BUILD_SETTINGS.search(path))
            or path in self._manifests
        )

    def commands_for(self, tests: Iterable[str]) -> list[str]:
        # A runner refuses data files. With `./`, no name is taken for an option.
        paths = [f"./{path}" for path in tests]
        code = [path for path in paths if language_of(path)] or paths
        return [command.replace(PLACEHOLDER, shlex.join(code)) for command in self.commands]

    @cached_property
    def _manifests(self) -> Manifests:
        """These include the scripts that the commands name."""
        return Manifests([*self.setup, *self.commands])
