"""Events become the entries that the command line, the terminal board and the page all draw."""

import pytest

from board.events import CheckFinished, ConversationStarted, ModelReplied, ToolResult
from board.messages import ToolCall
from board.usage import Usage
from fleet.views.transcript import EntryKind, EntryReader


def reply(*calls, **where):
    return ModelReplied(text="", calls=calls, model="m", reasoning="", usage=Usage(), **where)


def result(tool, *, error=False, text="", **where):
    return ToolResult(text=text, call_id="1", tool=tool, error=error, server_failed=False, **where)


def check(*, passed, **where):
    facts = {"command": "make", "tree": "worktree", "exit_code": 0, "seconds": 1, "output": ""}
    return CheckFinished(passed=passed, **facts, **where)


def read(*events, in_full=False):
    reader = EntryReader(in_full)
    return [entry for event in events for entry in reader.entries(event)]


@pytest.mark.parametrize("in_full", [False, True])
@pytest.mark.parametrize(
    ("checks", "mark"),
    [
        ([], "✓"),
        ([check(passed=False)], "✗"),
        ([check(passed=False), check(passed=True)], "✓"),
        ([check(passed=False, fork=2)], "✓"),
    ],
)
def test_a_finish_is_marked_by_the_latest_check_of_its_own_fork(checks, mark, in_full):
    assert read(*checks, result("finish"), in_full=in_full)[-1].mark == mark


def test_the_first_message_of_forks_is_shown_once():
    starts = [ConversationStarted(text="Do it", prefix="", fork=fork) for fork in (1, 2, 3)]
    assert [entry.text for entry in read(*starts)] == ["Do it"]


def test_each_result_is_shown_with_its_own_call_though_their_ids_are_the_same():
    calls = [ToolCall("1", "read", f'{{"path": "{path}"}}') for path in "ab"]
    entries = read(reply(*calls), result("read"), result("read", error=True))
    assert [(each.mark, each.title) for each in entries] == [("✓", "read a"), ("✗", "read b")]


def test_only_the_full_transcript_has_long_texts_whole_and_calls_apart():
    events = reply(ToolCall("1", "bash", "{}")), result("bash", text="x" * 50_000)
    assert [len(entry.text) < 13_000 for entry in read(*events)] == [True]
    assert [(entry.kind, len(entry.text)) for entry in read(*events, in_full=True)] == [
        (EntryKind.CALL, 0),
        (EntryKind.RESULT, 50_000),
    ]
