"""Makes an editable install in the user's own Python import the card's code.

Only bubblewrap can show the worktree at the checkout's path. Without it, such an install would
have the checks test the user's code.
"""

import asyncio
import os
import shutil
import subprocess
from collections.abc import Container, Mapping
from pathlib import Path

_SECONDS = 20
# Setuptools maps a package to its folder with an import hook, which PYTHONPATH comes before.
_PRINT_ROOTS = """
import sys
hooks = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
packages = [path for hook in hooks for path in getattr(hook, "MAPPING", {}).values()]
print(*sys.path, *(path.rpartition("/")[0] for path in packages), sep="\\n")
"""


async def with_editable_installs(
    env: Mapping[str, str], checkout: Path, in_git: Container[str]
) -> Mapping[str, str]:
    """Name their folders in PYTHONPATH. A sandbox points that at the worktree."""
    roots = await asyncio.to_thread(_import_roots, env, checkout)
    inside = (root for root in roots if root.is_relative_to(checkout))
    ours = [str(root) for root in inside if str(root.relative_to(checkout)) in in_git]
    paths = dict.fromkeys(filter(None, [env.get("PYTHONPATH"), *ours]))
    return {**env, "PYTHONPATH": os.pathsep.join(paths)} if ours else env


def _import_roots(env: Mapping[str, str], checkout: Path) -> list[Path]:
    """Those of the Python that commands get. They get none that is in the checkout."""
    folders = map(Path, env.get("PATH", "").split(os.pathsep))
    outside = (f for f in folders if f.is_absolute() and not f.resolve().is_relative_to(checkout))
    if not (python := shutil.which("python3", path=os.pathsep.join(map(str, outside)))):
        return []
    try:
        printed = subprocess.check_output(
            [python, "-E", "-c", _PRINT_ROOTS],
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    lines = os.fsdecode(printed).splitlines()
    return [Path(line).resolve() for line in lines if line.startswith("/")]
