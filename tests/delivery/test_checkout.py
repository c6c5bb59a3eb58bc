"""The user's checkout moves wholly or not at all, and their own edits stay."""

import itertools
import os
import shutil

import pytest

from board.cards import Work
from board.errors import Refused
from board.store.failures import DiskFull
from fleet.delivery import checkout, swap
from fleet.delivery.checkout import move_checkout, settle
from fleet.os_errors import translated_os_errors
from fleet.project import Project
from tests.support.full_disk import full_disk
from tests.support.project import Scratch

OLD = {"edited": "old", "gone/file": "old", "to-folder": "old", "to-file/x": "old", "same": "old"}
NEW = {"edited": "new", "deep/er/é*": "new", "to-folder/x": "new", "to-file": "new", "same": "old"}


class Killed(BaseException):
    pass


class Moving(Scratch):
    """A checkout at OLD, and a later commit with NEW."""

    def prepare(self, old=OLD, new=NEW, also=lambda: None):
        self.create()
        (self.root / ".git/fleet").mkdir()
        before = self.commit(old)
        self.git("switch", "-qc", "later")
        self.git("rm", "-q", *old)
        self.put(new)
        also()
        self.git("add", "-A")
        self.git("commit", "-qm", "Later")
        self.work = Work(before, self.git("rev-parse", "HEAD"))
        self.git("switch", "-q", "-")
        self.repository = Project(self.root, self.root / ".git").repository
        return self

    async def move(self):
        with translated_os_errors():
            await move_checkout(self.repository, self.root, "HEAD", self.work)

    def on_disk(self):
        files = (path for path in self.root.rglob("*") if path.is_file())
        found = {str(path.relative_to(self.root)): path for path in files}
        return {n: p.read_text() for n, p in found.items() if not n.startswith((".git", "README"))}

    def assert_at(self, files, commit):
        assert self.on_disk() == files and self.git("rev-parse", "HEAD") == commit
        assert not self.git("status", "--porcelain") and not self.git("clean", "-nd")
        assert not os.listdir(self.repository.git_dir / "fleet")  # noqa: PTH208

    async def killed_after(self, steps):
        """Returns whether it was killed. A step is a rename or a git command that may refuse."""
        counter, move, run = itertools.count(1), swap._move, checkout._or_refuse

        def step():
            if next(counter) == steps:
                patch.setattr(checkout, "settle", None)
                raise Killed

        async def running(*args, **options):
            await run(*args, **options)
            step()

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(swap, "_move", lambda *args: (move(*args), step()))
            patch.setattr(checkout, "_or_refuse", running)
            try:
                await self.move()
            except TypeError as error:  # a dead process settles nothing
                return isinstance(error.__context__, Killed)
        return False


@pytest.fixture
def moving(tmp_path):
    return Moving(tmp_path / "my prójéct", None)


async def test_files_index_and_branch_move_and_other_changes_stay(moving):
    def modes():
        (moving.root / "edited").chmod(0o755)
        (moving.root / "gone").symlink_to("deep")

    moving.prepare(also=modes).put({"same": "mine", "staged": "mine"})
    moving.git("add", "staged")
    await moving.move()
    assert moving.on_disk() == NEW | {"same": "mine", "staged": "mine"}
    assert moving.git("status", "--porcelain") == "M same\nA  staged"
    assert moving.git("diff-files", "--name-only") == "same"
    assert moving.git("rev-parse", "HEAD", "ORIG_HEAD").split() == [
        moving.work.head,
        moving.work.base,
    ]


@pytest.mark.slow
async def test_a_kill_after_any_step_is_taken_back_or_was_complete(moving):
    moving.prepare()
    for steps in itertools.count(1):
        assert await moving.killed_after(steps)
        await settle(moving.repository)
        if moving.git("rev-parse", "HEAD") == moving.work.head:
            break
        moving.assert_at(OLD, moving.work.base)
    moving.assert_at(NEW, moving.work.head)
    assert steps == 12


@pytest.mark.slow
async def test_a_disk_that_fills_at_any_step_cuts_no_file_short(moving):
    moving.prepare()
    for after in itertools.count():
        try:
            with full_disk(after):
                await moving.move()
            break
        except DiskFull:
            assert moving.on_disk() == OLD
            await settle(moving.repository)
            moving.assert_at(OLD, moving.work.base)
    moving.assert_at(NEW, moving.work.head)
    assert after > 5


@pytest.mark.parametrize("steps", [10, 11], ids=["files moved", "index moved"])
async def test_what_the_user_does_after_a_kill_stays(moving, steps):
    assert await moving.prepare().killed_after(steps)
    moving.put({"edited": "ne", "gone/file": "mine", "deep/er/é*": "mine"})
    moving.git("add", "deep")
    await settle(moving.repository)
    assert moving.on_disk() == OLD | {"edited": "ne", "gone/file": "mine", "deep/er/é*": "mine"}
    assert moving.git("status", "--porcelain").split("\n")[1:] == [" M edited", " M gone/file"]
    assert moving.git("show", ":deep/er/é*") == "mine"


async def test_what_the_user_commits_after_a_kill_stays(moving):
    assert await moving.prepare().killed_after(10)
    moving.git("commit", "-qm", "Mine", "edited")
    await settle(moving.repository)
    moving.assert_at(OLD | {"edited": "new"}, moving.git("rev-parse", "HEAD"))


async def test_an_edit_while_the_new_files_are_written_is_refused(moving):
    moving.prepare().put({".git/info/attributes": "to-file filter=slow"})
    moving.git("config", "filter.slow.smudge", "printf mine >edited; cat")
    with pytest.raises(Refused, match="edited would overwrite"):
        await moving.move()
    assert moving.on_disk() == OLD | {"edited": "mine"}


@pytest.mark.parametrize("path", ["deep", "deep/er/é*", "deep/er/é*/inner", "to-file/y", "edited"])
async def test_a_file_that_git_status_hides_is_not_overwritten(moving, path):
    moving.prepare().put({".git/info/exclude": "*", path: "mine"})
    moving.git("update-index", "--assume-unchanged", "edited")
    with pytest.raises(Refused):
        await moving.move()
    moving.assert_at(OLD | {path: "mine"}, moving.work.base)


async def test_nothing_is_written_through_a_link(moving, tmp_path):
    moving.prepare().put({".git/info/exclude": "deep"})
    (outside := tmp_path / "outside").mkdir()
    (moving.root / "deep").symlink_to(outside)
    with pytest.raises(Refused):
        await moving.move()
    assert not list(outside.iterdir())


@pytest.mark.parametrize(
    ("file", "said"),
    [("index.lock", "index.lock"), ("HEAD.lock", "HEAD.lock"), ("MERGE_HEAD", "merge is under")],
)
async def test_the_users_own_git_is_not_disturbed(moving, file, said):
    moving.prepare().put({f".git/{file}": ""})
    with pytest.raises(Refused, match=said):
        await moving.move()
    (moving.root / ".git" / file).unlink()
    moving.assert_at(OLD, moving.work.base)


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
async def test_a_sparse_checkout_stays_sparse(moving, index):
    moving.prepare().git("sparse-checkout", "set", index, "--skip-checks", "gone", "to-folder")
    await moving.move()
    moving.assert_at({k: v for k, v in NEW.items() if "deep" not in k}, moving.work.head)


async def test_new_attributes_and_the_projects_own_filter_apply(moving):
    files = {"up.sh": "tr a-z A-Z"}
    moving.prepare(files, files | {".gitattributes": "a filter=up", "a": "new"})
    moving.git("config", "filter.up.smudge", "sh up.sh")
    moving.git("config", "filter.up.clean", "tr A-Z a-z")
    await moving.move()
    moving.assert_at(files | {"a": "NEW"}, moving.work.head)


async def test_a_new_submodule_gets_its_empty_folder(moving):
    def link():
        (moving.root / "vendor/lib").mkdir(parents=True)
        moving.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/lib")

    moving.prepare(also=link)
    shutil.rmtree(moving.root / "vendor", ignore_errors=True)
    await moving.move()
    moving.assert_at(NEW, moving.work.head)


async def test_a_linked_worktree_is_taken_back_too(moving, tmp_path):
    moving.prepare().git("worktree", "add", "-qb", "other", tmp_path / "linked")
    moving.root = tmp_path / "linked"
    assert await moving.killed_after(8)
    await settle(moving.repository)
    moving.assert_at(OLD, moving.work.base)
    await moving.move()
    moving.assert_at(NEW, moving.work.head)
