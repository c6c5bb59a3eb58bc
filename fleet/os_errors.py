"""Turning the operating system's errors into fleet's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from board.errors import EnvironmentProblem
from board.store.disk import NO_ROOM
from board.store.failures import DiskFull, is_failed_write

_NO_TEMPORARY_FOLDER = "No usable temporary directory"


@contextmanager
def translated_os_errors() -> Iterator[None]:
    """Any error that a full disk has caused becomes `DiskFull`, whatever has wrapped it since."""
    try:
        yield
    except (BrokenPipeError, DiskFull):
        raise
    except Exception as error:
        if cause := lack_of_room(error):
            raise DiskFull(cause) from error
        if isinstance(error, OSError):
            raise EnvironmentProblem(
                str(error), "Check that the path exists, and that you may use it."
            ) from error
        raise


def lack_of_room(error: BaseException) -> BaseException | None:
    """The cause of the error, if that is a full disk."""
    chain = [error]
    for each in chain:
        if (isinstance(each, OSError) and _is_out_of_room(each)) or is_failed_write(each):
            return each
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        causes = (*members, each.__cause__ or each.__context__)
        chain += [cause for cause in causes if cause and cause not in chain]
    return None


def _is_out_of_room(error: OSError) -> bool:
    # `shutil.copytree` and `tempfile` lose the error's number, so only their words are left.
    if error.errno is None:
        return any(os.strerror(number) in str(error) for number in NO_ROOM)
    return error.errno in NO_ROOM or str(error.strerror).startswith(_NO_TEMPORARY_FOLDER)
