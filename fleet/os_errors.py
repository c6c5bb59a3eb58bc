"""Turning the operating system's errors into fleet's."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from board.errors import EnvironmentProblem
from board.store.failures import disk_full


@contextmanager
def translated_os_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full(error) from error
        raise EnvironmentProblem(
            str(error), "Check that the path exists, and that you may use it."
        ) from error
