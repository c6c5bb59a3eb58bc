"""A project whose remote is on a forge, and the people who work on it."""

import itertools

import pytest

from tests.support.project import Scratch
from tests.support.remote import BASE
from tests.support.scripted_server import finish, in_order, write
from tests.support.waiting import until


def on(*kinds):
    marked = [pytest.param(k, marks=[] if k == "github" else pytest.mark.slow) for k in kinds]
    return pytest.mark.parametrize("site", marked, indirect=True)


on_each_forge = on("gitea", "github", "gitlab")


class Team:
    def __init__(self, project, site, monkeypatch):
        self.project, self.site, self._monkeypatch = project, site, monkeypatch
        self._clones = itertools.count()
        self.configure()
        self.add_remote(project, "origin", "author")
        project.git("push", "-qu", "origin", BASE)
        if site.kind == "gitea":  # it takes a push in later, and has no /pulls while it is empty
            until(lambda: not site.call("GET", f"/repos/{site.path}")["empty"])
        self.log_in("author")

    def configure(self, top="", forge=""):
        """The config is not committed, so that it can change with no push."""
        settings = f'kind = "{self.site.kind}"\ntoken_env = "FORGE_LOGIN"\n{forge}'
        self.project.put({"fleet.toml": f"{top}\n[forge]\n{settings}"})

    def log_in(self, login):
        self._monkeypatch.setenv("FORGE_LOGIN", self.site.tokens[login])

    def add_remote(self, clone, name, login, owner="author"):
        address = f"{self.site.url}/{owner}/{self.site.name}.git"
        clone.git("remote", "add", name, address)
        clone.git("config", f"url.{self.site.git_url(login, owner)}.insteadOf", address)

    def clone(self, login="reviewer"):
        clone = Scratch(
            self.project.root.with_name(f"clone{next(self._clones)}"), self.project.server
        )
        clone.root.mkdir()
        clone.git("init", "-q")
        self.add_remote(clone, "origin", login)
        clone.git("fetch", "-q", "origin")
        clone.git("switch", "-q", BASE)
        clone.put({"fleet.toml": (self.project.root / "fleet.toml").read_text()})
        return clone

    def offer(self, *cards):
        """Run cards that are given as "id" or "id:parent,parent", and open their requests."""
        for card in cards:
            name, _, parents = card.partition(":")
            self.project.add(name, *(f"--after={each}" for each in parents.split(",") if each))
        self.project.fleet("run")
        return self.project.fleet("pr", "--each")

    def next_attempt(self, card, content="mended\n", summary="Mended it."):
        self.project.server.scripts[card] = in_order(write(f"{card}.txt", content), finish(summary))

    def pull(self, card):
        """The card's latest request."""
        return [each for each in self.site.pulls() if each["branch"].endswith(f"/{card}")][-1]

    def number(self, card):
        return self.pull(card)["number"]

    def branch(self, card):
        """The ref of its request's branch, freshly fetched."""
        self.project.git("fetch", "-q", "origin")
        return f"origin/{self.pull(card)['branch']}"

    def changed_files(self, card):
        """As its request shows them."""
        shown = f"origin/{self.pull(card)['target']}...{self.branch(card)}"
        return self.project.git("diff", "--name-only", shown).split()

    def told(self, card):
        """All that the card's model has been sent."""
        messages = self.project.server.requests_of(card)[-1]["messages"]
        return "\n".join(message["content"] for message in messages)
