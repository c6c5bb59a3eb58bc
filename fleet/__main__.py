"""The `fleet` command."""

import gc
import os
import sys
from pathlib import Path

# Git sets these for a hook. They would point fleet's git commands at the hook's own index.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def main() -> None:
    # A user's project may have a `board` of its own, so its folders are searched last.
    ours = Path(__file__).resolve().parents[1]
    theirs = {
        Path(entry).resolve() for entry in ("", *os.getenv("PYTHONPATH", "").split(os.pathsep))
    }
    sys.path.sort(key=lambda entry: Path(entry).resolve() in theirs - {ours})
    for name in _HOOK_VARIABLES:
        os.environ.pop(name, None)

    # Imports make many objects and no garbage, and by default each 700 start a collection.
    gc.set_threshold(20_000, 5, 5)
    from fleet.cli.app import app

    try:
        app(prog_name="fleet")
    finally:
        gc.freeze()  # or Python would go through them all as it exits


if __name__ == "__main__":
    main()
