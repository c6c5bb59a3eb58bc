"""Moves commits between repositories as git bundles, without changing a ref in either."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from fleet.git.repository import Repository

_LOOSE_AT_MOST = 100  # as for `git fetch`: a pack for each checkpoint would slow git down


async def pack(repository: Repository, wanted: Sequence[str], had: Iterable[str]) -> bytes:
    """A bundle of the `wanted` commits, without those that are reachable from `had`."""
    with tempfile.TemporaryDirectory(prefix="fleet-") as folder:
        # A bundle is made of refs, so they are put in a git directory that borrows the objects.
        scratch = Path(folder)
        (scratch / "refs").mkdir()
        (scratch / "HEAD").write_text("ref: refs/heads/none\n")
        (scratch / "config").write_text((await repository.lasting_settings()).for_borrower)
        refs = (f"{each} refs/sent/{each}\n" for each in sorted(set(wanted)))
        (scratch / "packed-refs").write_text("".join(refs))
        if (shallow := repository.git_dir / "shallow").exists():
            shutil.copy(shallow, scratch)
        git = repository.git.with_env(
            GIT_DIR=folder, GIT_OBJECT_DIRECTORY=str(repository.git_dir / "objects")
        )
        selection = ["--ignore-missing", "--glob=refs/sent", *(f"^{each}" for each in had)]
        await git("bundle", "create", "-q", str(scratch / "bundle"), *selection)
        return (scratch / "bundle").read_bytes()


async def unpack(repository: Repository, bundle: bytes) -> None:
    objects = bundle.partition(b"\n\n")[2]
    is_small = int.from_bytes(objects[8:12]) <= _LOOSE_AT_MOST
    command = ("unpack-objects", "-q") if is_small else ("index-pack", "--stdin", "--fix-thin")
    await repository.git(*command, stdin=objects)
