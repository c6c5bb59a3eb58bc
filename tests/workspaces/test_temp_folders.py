import shlex
import sys
from pathlib import Path

from fleet.workspaces import temp_folders
from tests.support.scripted_server import bash, call, finish, write

# multiprocessing puts its socket 32 bytes below $TMPDIR.
BIND = (
    "import os, socket; "
    "socket.socket(socket.AF_UNIX).bind(os.environ['TMPDIR'] + '/' + 's' * 60); "
    "print(os.environ['TMPDIR'], end='')"
)


def test_a_socket_fits_in_a_temp_folder_that_ends_with_the_card(project):
    note = [bash("echo kept > $TMPDIR/note"), call("read", path="$TMPDIR/note")]
    bind = bash(shlex.join([sys.executable, "-c", BIND]))
    project.add("a", steps=[bind, *note, write("done"), finish()])
    project.fleet("run", "--no-sandbox")
    printed, _, read, _ = project.server.results("a")
    temp = Path(printed.split()[0])
    assert temp.name.startswith("fleet-") and not temp.exists() and "kept" in read


def test_the_temp_folder_of_a_dead_run_is_removed_with_its_pool(tmp_path):
    (slot := tmp_path / "0").mkdir()
    with temp_folders.short_temp(slot) as temp:
        (temp / "left").touch()
        assert temp.stat().st_mode & 0o777 == 0o700
        temp_folders.remove_all(tmp_path)
        assert not temp.exists()
