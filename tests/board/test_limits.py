import pytest

from board.cards import MAX_TEXT_CHARS, Spec
from board.errors import InvalidInput


@pytest.mark.parametrize(
    "fields",
    [
        {"title": "x" * 2001},
        {"body": "x" * (MAX_TEXT_CHARS + 1)},
        {"verify": ("é" * 50_001,)},
        {"touches": ("a\0",)},
        {"model": "\udcff"},
        {"priority": 10**5000},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_field_past_its_limit_is_refused_with_a_fix(fields):
    with pytest.raises(InvalidInput) as refusal:
        Spec(**{"title": "A"} | fields).check()
    assert refusal.value.fix and len(str(refusal.value)) < 300


def test_fields_at_their_limits_are_taken(project):
    project.fleet("add", "x" * 2000, "--id", "a", "--priority", str(2**63 - 1))
    assert project.card("a")["priority"] == 2**63 - 1


@pytest.mark.parametrize("command", [["say", "a"], ["reject", "a", "-m"]])
def test_an_oversized_message_is_refused_and_changes_nothing(project, command):
    project.add("a", "--draft")
    assert "limit" in project.fleet(*command, "x" * (MAX_TEXT_CHARS + 1), code=2)
    assert len(project.events("a")) == 1
