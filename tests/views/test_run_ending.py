import pytest

from board.events import RunAborted, RunCompleted
from board.usage import Usage
from fleet.views.run_ending import ending

ENDINGS = {
    "good: Finished. 1 card landed.": RunCompleted(0, ["a"], [], [], Usage()),
    "needs: Finished. 0 cards landed, 1 failed, 2 left.": RunCompleted(
        1, [], ["a"], ["b", "c"], Usage()
    ),
    "needs: Stopped at its budget (budget.cost = 5). 0 cards landed, 1 left.": RunCompleted(
        4, [], [], ["a"], Usage(), stopped_by="budget.cost = 5"
    ),
    "bad: Stopped by an error. The disk is full.": RunAborted(2, "The disk is full."),
    "plain: Stopped on request. ": RunAborted(130, None),
    "bad: Crashed. It was killed.": None,
}


@pytest.mark.parametrize("words", ENDINGS)
def test_each_ending_has_its_words(words):
    found = ending(ENDINGS[words], death="It was killed.")
    assert f"{found.tone}: {found.title}. {found.detail}" == words


def test_a_run_that_is_going_has_not_crashed():
    assert ending(None, is_going=True).title == "Running"
