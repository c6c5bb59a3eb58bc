"""What binds a card, and how it comes to hear that."""

from dataclasses import replace

import pytest

from board.cards import Branch, Card, Landing, Need, Progress, Spec, State
from board.rule_scope import of_globs, of_topic
from board.steering import Directive, Kind, Reach, added, decisions_heard, news, reach

DECISION = Directive(Kind.DECISION, "Use TOML.", reopens=True, number=1, serial=10)
FROM_NOW = replace(DECISION, reopens=False)
RULES = Directive(Kind.RULES, "Use tabs.", number=1, serial=10)


def card(state=State.QUEUED, claims=1, group=None, **more):
    return Card("a", Spec("A", group=group), state, progress=Progress(claims), **more)


REOPENS, RETURNS, MAY_ANSWER, NEXT_TURN, NEXT_START = Reach
WITHDRAWN = Landing(withdrawn=True)


@pytest.mark.parametrize(
    ("card", "decision", "from_now", "rules"),
    [
        (card(State.DRAFT, claims=0), NEXT_START, NEXT_START, NEXT_START),
        (card(State.QUEUED), NEXT_START, NEXT_START, NEXT_START),
        (card(State.RUNNING), NEXT_TURN, NEXT_TURN, NEXT_TURN),
        (card(State.FAILED), NEXT_START, NEXT_START, NEXT_START),
        (card(State.BLOCKED, need=Need.RESUME), NEXT_START, NEXT_START, NEXT_START),
        (card(State.BLOCKED, need=Need.PERMISSION), NEXT_START, NEXT_START, NEXT_START),
        (card(State.BLOCKED, need=Need.ANSWER), MAY_ANSWER, MAY_ANSWER, NEXT_START),
        (card(State.REVIEW), RETURNS, RETURNS, RETURNS),
        (card(State.MERGING), RETURNS, RETURNS, RETURNS),
        (card(State.MERGING, landing=WITHDRAWN), RETURNS, None, None),
        (card(State.QUEUED, landing=WITHDRAWN), NEXT_START, NEXT_START, NEXT_START),
        (card(State.DONE), REOPENS, None, None),
        (card(State.DONE, landing=Landing(delivered=True)), None, None, None),
        (card(State.DONE, heard=("d1", "rules-1")), None, None, None),
        # An earlier clone's work, and reverts from before and after the decision.
        (card(State.MERGING, claims=0, planned=True, serial=20), RETURNS, RETURNS, None),
        (card(State.MERGING, claims=0, serial=5), RETURNS, RETURNS, None),
        (card(State.MERGING, claims=0, serial=20), None, None, None),
    ],
)
def test_how_each_card_comes_to_hear(card, decision, from_now, rules):
    found = [reach(card, [each]) for each in (DECISION, FROM_NOW, RULES)]
    assert found == [decision, from_now, rules]


@pytest.mark.parametrize("state", [State.REVIEW, State.MERGING])
@pytest.mark.parametrize(
    ("scope", "files", "expected"),
    [
        ("", ("src/a.py",), RETURNS),
        ("src", ("README.md", "src/a.py"), RETURNS),
        ("docs", ("src/a.py",), None),
        (of_globs(["**/*.py"]), ("src/a.py",), RETURNS),
        (of_globs(["**/*.ts"]), ("src/a.py",), None),
        (of_topic("Databases"), ("src/a.py",), RETURNS),
        ("docs", (), RETURNS),
    ],
)
def test_rules_for_other_paths_leave_finished_work_alone(state, scope, files, expected):
    finished = card(state, branch=Branch(files=files))
    assert reach(finished, [replace(RULES, about=scope)]) is expected


@pytest.mark.parametrize(
    ("changes", "group", "binds"),
    [
        ({"group": "port"}, "Port", True),
        ({"group": "port"}, "other", False),
        ({"group": "port"}, None, False),
        ({}, "port", True),
        ({"cards": frozenset("ab")}, None, True),
        ({"cards": frozenset("b")}, None, False),
        ({"dropped": True}, None, False),
    ],
)
def test_whom_a_directive_binds(changes, group, binds):
    assert replace(DECISION, **changes).binds(card(group=group)) is binds


@pytest.mark.parametrize("gone", [replace(DECISION, dropped=True), replace(DECISION, group="x")])
def test_a_decision_that_no_longer_binds_is_news_only_to_those_that_heard_it(gone):
    assert news(card(), [gone], ["d1"]).lifted == (gone,)
    assert not news(card(), [gone], []).lifted
    assert reach(card(State.DONE, heard=("d1",)), [gone]) is None


def test_a_new_version_replaces_only_that_of_its_own_file_or_plan():
    directives = []
    for new in (
        DECISION,
        DECISION,
        RULES,
        replace(RULES, about="src"),
        RULES,
        Directive(Kind.BRIEF, "One", cards=frozenset("ab")),
        Directive(Kind.BRIEF, "Other", cards=frozenset("c")),
        Directive(Kind.BRIEF, "One again", cards=frozenset("b")),
    ):
        directives = added(directives, new, 0)
    ids = tuple(each.id for each in directives)
    assert ids == ("d1", "d2", "rules-2", "rules-3", "brief-2", "brief-3")
    assert decisions_heard(card(heard=ids)) == ["d1", "d2"]
