"""A card with every field set, which each user interface must be able to add."""

from board.cards import Spec
from fleet.api import Fleet
from fleet.views.fields import FIELDS

# What a person types. `prepare` makes the card, the branch and the model that it names.
TYPED = {
    "title": "Everything",
    "body": "All of it",
    "verify": "true",
    "accept": "It works",
    "changes_tests": True,
    "after": "first",
    "attachments": "README.md",
    "touches": "src/*",
    "id": "full",
    "group": "port",
    "base": "release",
    "priority": "3",
    "best_of": "2",
    "model": "big",
    "agent": "plan",
    "review": True,
    "draft": True,
}


async def prepare(project):
    project.configure('[models.big]\nmodel = "scripted"')
    project.git("branch", "release")
    async with Fleet.open(project.root) as fleet:
        await fleet.add(Spec("first", base="release"))


async def assert_saved(project):
    async with Fleet.open(project.root) as fleet:
        card = (await fleet.card("full")).card
    saved = {name: field.text_of(card) for name, field in FIELDS.items()}
    assert saved == {name: "yes" if typed is True else typed for name, typed in TYPED.items()}
