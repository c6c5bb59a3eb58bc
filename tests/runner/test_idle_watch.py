"""An idle `run --watch` has the runner's lock, so it does the rebuilds that others leave to it."""

from tests.support.project import read_until
from tests.support.scripted_server import finish, in_order, write
from tests.support.waiting import until


def test_it_outlives_a_failing_base_and_hands_back_a_card_that_conflicts_with_the_base(project):
    project.configure('verify = "test ! -f broken"')
    project.add("a", steps=[write("f", "card\n"), finish()])
    with project.started("run", "--watch") as runner:
        read_until(runner, "Watching for cards")
        project.commit({"broken": ""})
        project.fleet("list")
        read_until(runner, "fails by itself")

        project.server.scripts["a"] = in_order(write("f", "both\n"), finish())
        project.git("rm", "-q", "broken")
        project.commit({"f": "mine\n"})
        project.fleet("list")  # any command wakes it
        until(lambda: len(project.events("a", "card_landed")) == 2)
        assert project.text("f") == "both"
