"""The critical path, its advice and the waste of early starts, from logs that are written out."""

from datetime import UTC, datetime
from itertools import groupby, pairwise

import pytest
from msgspec.structs import replace

from board import events
from board.cards import Card, Spec, State
from board.usage import Usage
from fleet.reports.advice import advice
from fleet.reports.early_waste import wasted_early
from fleet.reports.spans import Log
from fleet.reports.timeline import Timeline


def checked(seconds, tree="worktree", passed=True):
    return events.CheckFinished("suite", tree, passed, int(not passed), float(seconds), "")


WORDS = {
    "run": lambda jobs=8: events.RunStarted(1, [], [], int(jobs), start_early=True),
    "late_run": lambda: events.RunStarted(1, [], [], 8, start_early=False),
    "auto_run": lambda: events.RunStarted(1, [], [], 64, auto=True),
    "end": lambda: events.RunAborted(0, None),
    "add": lambda: events.CardAdded(""),
    "start": lambda *early_on: events.CardStarted("running", None, early_on),
    "ask": lambda: events.ConversationStarted("prefix", text=""),
    "reply": lambda: events.ModelReplied("", [], "scripted", "", Usage(100, 0, 0)),
    "read": lambda: events.ToolResult("1", "read", False, False, text=""),
    "edit": lambda: events.ToolResult("1", "edit", False, False, "commit", text=""),
    "submit": lambda: events.CardSubmitted(""),
    "check": lambda tree="worktree": events.CheckStarted("suite", tree),
    "pass": checked,
    "fail": lambda seconds: checked(seconds, passed=False),
    "finish": lambda: events.CardFinished("merging", None),
    "hold": lambda: events.CardHeld("review", None),
    "approve": lambda: events.CardApproved("merging", None),
    "return": lambda: events.CardReturned("ready", None),
    "stop": lambda: events.CardInterrupted("waiting", None),
    "give_up": lambda: events.CardFailed("failed", None),
    "land": lambda: events.CardLanded("done", None, "commit", checked=True),
}


def log_of(text):
    """A line is `CARD PARENT…: SECOND WORD ARGUMENT…, …`. The run's own events have no card."""
    cards, timed = {}, []
    for line in text.strip().splitlines():
        names, _, steps = line.partition(":")
        card, *after = names.split() or [None]
        if card and card not in cards:
            cards[card] = Card(
                id=card, spec=Spec(card, after=tuple(after)), state=State.DONE, serial=0
            )
        for second, word, *arguments in map(str.split, steps.split(",")):
            time = datetime.fromtimestamp(1000 + float(second), UTC).isoformat()
            timed.append((float(second), replace(WORDS[word](*arguments), card=card, time=time)))
    timed.sort(key=lambda each: each[0])
    return Log([replace(event, id=n) for n, (_, event) in enumerate(timed, 1)], cards)


# Each has its cards on the path, the seconds of model, tools, checks and waiting, and the advice.
RUNS = {
    "a child waits for its parent to land": (
        """
        : 0 late_run, 80 end
        a: 0 start, 0 ask, 10 reply, 10 check, 25 pass 15, 25 finish, 40 pass 15 merged, 40 land
        b a: 40 start, 40 ask, 70 reply, 70 finish, 80 pass 10 merged, 80 land
        other: 0 start, 0 ask, 45 reply, 45 finish, 46 land
        """,
        ("a b", 40, 0, 40, 0, "start_early"),
    ),
    "quick checks would start no child early": (
        """
        : 0 late_run, 8 end
        a: 0 start, 0 ask, 1 reply, 1 check, 3 pass 2, 3 finish, 5 pass 2 merged, 5 land
        b a: 5 start, 5 ask, 8 reply, 8 finish, 8 land
        """,
        ("a b", 4, 0, 4, 0, "models"),
    ),
    "an early start leaves the parent's checks off the path": (
        """
        : 0 run, 35 end
        a: 0 start, 0 ask, 10 reply, 10 submit, 10 check, 25 pass 15, 25 finish, 25 land
        b a: 10 start a, 10 ask, 20 reply, 20 check, 35 pass 15, 35 pass 15 merged
        b: 35 finish, 35 land
        """,
        ("a b", 20, 0, 15, 0, "models"),
    ),
    "a finished child waits for its parent's rework": (
        """
        : 0 run, 52 end
        a: 0 start, 0 ask, 10 reply, 10 submit, 10 check, 25 fail 15, 25 read, 50 reply, 50 submit
        b a: 10 start a, 10 ask, 12 reply, 12 finish, 50 return, 50 start a, 50 read, 51 reply
        a: 51 finish, 52 land
        b: 51 finish, 52 land
        """,
        ("a b", 36, 0, 15, 1, "checks.merge"),
    ),
    "of two parents, the later one": (
        """
        : 0 run, 30 end
        a: 0 start, 0 ask, 5 reply, 5 finish, 5 land
        b: 0 start, 8 ask, 10 reply, 20 read, 20 reply, 20 finish, 20 land
        c a b: 20 start, 20 ask, 30 reply, 30 finish, 30 land
        """,
        ("b c", 12, 18, 0, 0, "setup"),
    ),
    "one agent at a time": (
        """
        : 0 run 1, 30 end
        a: 0 start, 0 ask, 10 reply, 10 finish, 10 land
        b: 10 start, 10 ask, 30 reply, 30 finish, 30 land
        """,
        ("b", 20, 0, 0, 10, "jobs"),
    ),
    "no room on the server": (
        """
        : 0 auto_run, 30 end
        a: 0 start, 0 ask, 10 reply, 10 finish, 10 land
        b: 10 start, 10 ask, 30 reply, 30 finish, 30 land
        """,
        ("b", 20, 0, 0, 10, "models"),
    ),
    "checks wait for a slot": (
        """
        : 0 run, 31 end
        a: 0 start, 0 ask, 1 reply, 1 check, 21 pass 20, 21 finish, 21 land
        b: 0 start, 0 ask, 1 reply, 21 check, 31 pass 10, 31 finish, 31 land
        """,
        ("b", 1, 0, 10, 20, "checks.parallel"),
    ),
    "no card waits for an agent while the starting tree is checked": (
        """
        : 0 run 1, 11 pass 10 base, 14 end
        a: 11 start, 11 ask, 12 reply, 12 finish, 12 land
        """,
        ("a", 1, 0, 10, 3, "verify"),
    ),
    "evidence": (
        """
        : 0 run, 20 end
        a: 0 start, 0 ask, 10 reply, 10 check, 11 pass 1, 20 finish, 20 land
        """,
        ("a", 10, 0, 10, 0, "checks.evidence"),
    ),
    "a review in mid-run": (
        """
        : 0 run, 60 end
        a: 0 start, 0 ask, 10 reply, 10 hold, 59 approve, 60 land
        """,
        ("a", 10, 0, 0, 50, "review"),
    ),
    "a card that an earlier run left in the merge queue": (
        """
        : 0 run, 9 end
        a: 9 pass 8 merged, 9 land
        """,
        ("a", 0, 0, 8, 1, "verify"),
    ),
    "a run that is stopped in mid-request": (
        """
        : 0 run, 9 end
        a: 0 start, 0 ask, 9 stop
        """,
        ("a", 9, 0, 0, 0, "models"),
    ),
    "a crash, and then a run with no work": (
        """
        : 0 run, 500 run, 501 end
        a: 0 start, 0 ask, 1 reply, 500 stop
        """,
        ("a", 1, 0, 0, 0, None),
    ),
}


@pytest.mark.parametrize(("text", "expected"), RUNS.values(), ids=RUNS)
def test_the_critical_path(text, expected):
    timeline = Timeline.of_last_run(log_of(text))
    path, best = timeline.critical_path, advice(timeline)
    cards = " ".join(card for card, _ in groupby(span.card for span in path) if card)
    assert (cards, *timeline.parts.values(), best and best.setting) == expected
    assert path[0].start == timeline.run.timestamp
    assert all(before.end == after.start for before, after in pairwise(path))


def test_a_run_without_work_has_no_timeline():
    assert Timeline.of_last_run(log_of(": 0 run, 1 end\na: 0 add")) is None


def test_time_between_runs_counts_only_as_a_persons():
    log = log_of("""
        : 10 run, 50 run
        parent: 11 land
        a parent: 0 add, 13 start, 14 ask, 17 reply, 18 read, 18 reply, 18 check, 20 pass 2, 20 hold
        a: 40 approve, 53 land
    """)
    assert [(span.phase, span.seconds) for span in log.spans(log.cards["a"])] == [
        ("queue", 2),
        ("setup", 1),
        ("model", 3),
        ("tools", 1),
        ("checks", 2),
        ("person", 20),
        ("merge", 3),
    ]


@pytest.mark.parametrize(
    ("parent", "wasted"),
    [
        ("9 land", {}),
        ("9 land, 10 edit", {}),
        ("5 read, 6 reply, 9 land", {}),
        ("3 edit", {"b": 100}),
        ("9 edit", {"b": 200, "c": 100}),
        ("9 give_up", {"b": 200, "c": 100}),
        ("9 hold", {}),
    ],
)
def test_tokens_are_wasted_if_the_work_under_them_changes_or_fails(parent, wasted):
    log = log_of(f"""
        a: 0 start, 0 reply, 0 edit, {parent}
        b a: 1 start a, 2 reply, 2 edit, 4 reply, 20 reply
        c b: 7 start b, 8 reply
    """)
    assert {card: used.total for card, used in wasted_early(log).items() if used.total} == wasted
