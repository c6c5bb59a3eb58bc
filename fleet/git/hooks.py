"""The git hooks that the user has installed in their checkout."""

import os
from pathlib import Path

from fleet.git.command import run_directly


def installed_hooks(checkout: Path) -> dict[str, Path]:
    """Each executable hook by its name, wherever core.hooksPath puts them."""
    folder = checkout / run_directly(checkout, "rev-parse", "--git-path", "hooks").text
    files = (path for path in sorted(folder.glob("*")) if path.is_file() and not path.suffix)
    return {path.name: path for path in files if os.access(path, os.X_OK)}
