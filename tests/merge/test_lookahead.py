import pytest

from fleet.gates.checks import Outlook
from fleet.merge.lookahead import by_use, first_to_fail

OUTLOOKS = {"+": Outlook.PASSED, "-": Outlook.FAILING, "~": Outlook.RUNNING, "?": Outlook.UNKNOWN}


@pytest.mark.parametrize(
    ("prefixes", "place"),
    [("", None), ("-", 0), ("+--", 1), ("?+-", 2), ("+~-", None), ("-+", None), ("++", None)],
)
def test_a_card_is_suspected_only_right_after_a_pass(prefixes, place):
    assert first_to_fail([OUTLOOKS[each] for each in prefixes]) == place


@pytest.mark.parametrize(
    ("count", "order"), [(0, []), (1, [0]), (2, [1, 0]), (8, [7, 3, 1, 5, 0, 2, 4, 6])]
)
def test_the_whole_line_is_checked_first_and_then_its_halves(count, order):
    assert list(by_use(count)) == order
