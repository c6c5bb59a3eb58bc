import pytest

from board.cards import Work
from fleet.git.command import Git
from fleet.git.repository import Repository
from tests.support.project import Scratch


class History(Scratch):
    @property
    def repository(self):
        return Repository(Git(self.root), self.root / ".git")

    def work(self, before, after):
        """Two commits. A text of None deletes its file."""
        base = self.commit(before)
        for path in (path for path, text in after.items() if text is None):
            self.git("rm", "-q", path)
        self.put({path: text for path, text in after.items() if text is not None})
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "The card")
        return Work(base, self.git("rev-parse", "HEAD"))


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "history", None).create()
