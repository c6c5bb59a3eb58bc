import errno
import os
import shutil

import pytest

from fleet.os_errors import lack_of_room

FULL = os.strerror(errno.ENOSPC)


@pytest.mark.parametrize(
    ("error", "is_full"),
    [
        (OSError(errno.ENOSPC, "Kein Platz"), True),
        (shutil.Error([("a", "b", f"[Errno 28] {FULL}")]), True),
        (FileNotFoundError(errno.ENOENT, "No usable temporary directory found in []"), True),
        (FileNotFoundError(errno.ENOENT, "No such file", f"{FULL}.md"), False),
    ],
)
def test_a_full_disk_is_known_by_its_number_where_there_is_one(error, is_full):
    assert bool(lack_of_room(error)) is is_full
