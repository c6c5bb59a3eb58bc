"""What a person should see in a diff, even though it passes its checks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from board import globs
from board.evidence import Finding, Severity
from fleet.config.files import FILE_NAME
from fleet.formatting import listed
from fleet.git.patch import HUGE_BYTES, SUBMODULE_MODE, FileChange, Patch
from mcp_servers.redaction import Redactor

_SECRET_FILE = re.compile(r"(^|/)(\.env|\.env\.local|id_(rsa|ecdsa|ed25519)|\.netrc|\.pypirc)$")


@dataclass(frozen=True)
class ReviewRules:
    # Globs of the paths that a card may not change without review.
    protect: Sequence[str]
    redactor: Redactor

    def findings(self, patch: Patch) -> list[Finding]:
        if not (files := patch.files):
            return [Finding("no_change", "it changed nothing")]
        guarded = [FILE_NAME, *self.protect]
        protected = [p for f in files for p in sorted(f.paths) if globs.covers(guarded, p)]
        secrets = [file.path for file in files if _adds_a_secret(file, self.redactor)]
        huge = [f"{f.path} ({f.size / 1e6:.0f} MB)" for f in files if f.size > HUGE_BYTES]
        submodules = [file.path for file in files if file.mode == SUBMODULE_MODE]
        return [
            *_if_any("protected_path", "it changes protected paths", protected),
            # On the stack, a secret would be in every later card's files, and in any push of them.
            *_if_any("secret", "it adds what looks like a secret to", secrets, Severity.HOLD),
            *_if_any("huge_file", "it adds huge files", huge),
            *_if_any("submodule", "it moves submodules", submodules),
        ]


def _if_any(
    kind: str, what: str, places: Sequence[str], severity: Severity = Severity.REVIEW
) -> list[Finding]:
    return [Finding(kind, f"{what}: {listed(places)}", severity)] if places else []


def _adds_a_secret(file: FileChange, redactor: Redactor) -> bool:
    if file.before is None and _SECRET_FILE.search(file.path):
        return True
    secrets = redactor.secrets_in("\n".join(file.added))
    return bool(secrets and secrets - redactor.secrets_in("\n".join(file.removed)))
