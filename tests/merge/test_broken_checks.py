"""A card that breaks an earlier card's own check is not delivered unseen."""

from tests.support.scripted_server import finish, write


def test_the_card_that_breaks_an_earlier_check_is_flagged_until_it_is_approved(project):
    project.add("a", "--verify", "grep -q ten limit", steps=[write("limit", "ten\n"), finish()])
    project.add("b", "--after", "a")
    project.add("c", "--after", "b", steps=[write("limit", "none\n"), finish()])
    project.add("d", "--after", "c")
    project.fleet("run")
    flags = {name: project.card(name)["flags"] for name in "abcd"}
    broken = "it breaks the check of card a: `grep -q ten limit`"
    assert flags == {"a": [], "b": [], "c": [broken], "d": []}
    assert project.card("c")["evidence"]["grade"] == "doubtful"

    project.fleet("deliver")
    assert project.landed("HEAD") == ["a", "b"]
    project.fleet("approve", "c")
    project.fleet("deliver")
    assert project.landed("HEAD") == ["a", "b", "c", "d"]
