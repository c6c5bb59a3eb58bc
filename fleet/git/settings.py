"""Git's config, read whole with one process."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fleet.git.command import Git

_FALSE = ("", "0", "false", "no", "off")


@dataclass(frozen=True)
class Settings:
    # Names are as git lists them: in lower case, except for a subsection.
    values: dict[str, str]

    @classmethod
    async def of(cls, git: Git) -> Self:
        entries = (entry.partition("\n") for entry in await git.fields("config", "-z", "--list"))
        return cls({name: value if has_value else "true" for name, has_value, value in entries})

    def get(self, name: str) -> str | None:
        return self.values.get(name) or None

    def is_on(self, name: str) -> bool:
        return self.values.get(name, "").lower() not in _FALSE

    def path(self, name: str) -> Path | None:
        # Unlike `Path.expanduser`, this does not raise for an unknown user.
        return Path(os.path.expanduser(value)) if (value := self.get(name)) else None  # noqa: PTH111

    def like(self, pattern: str) -> dict[str, str]:
        return {name: value for name, value in self.values.items() if re.fullmatch(pattern, name)}

    @property
    def remotes(self) -> list[str]:
        return sorted({name[7:].rpartition(".")[0] for name in self.like(r"remote\..+\..+")})

    @property
    def checkout_filters(self) -> dict[str, str]:
        return self.like(r"filter\..*\.(smudge|process)")

    @property
    def is_sparse(self) -> bool:
        return self.is_on("core.sparsecheckout")

    @property
    def is_partial(self) -> bool:
        return bool(self.like(r"remote\..*\.promisor"))

    @property
    def hash_name(self) -> str:
        return self.get("extensions.objectformat") or "sha1"

    @property
    def for_borrower(self) -> str:
        """The least config for another git directory to use these objects. [core] is last."""
        return (
            f"[extensions]\nobjectformat = {self.hash_name}\n[core]\nrepositoryformatversion = 1\n"
        )
