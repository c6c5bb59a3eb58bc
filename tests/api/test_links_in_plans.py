"""Anyone may have written a plan, so its links to other repositories wait for a person."""

from tests.support.project import Scratch


def test_a_plan_can_ask_for_a_link_but_not_follow_it(project):
    library = Scratch(project.root.parent / "lib", project.server).create()
    library.add("api")
    library.add("more")

    def imported(after, code=0):
        cards = f'[[cards]]\ntitle = "./a:b"\nid = "a"\n[[cards]]\ntitle = "use"\nafter = {after}'
        project.put({"plan.toml": cards})
        return project.fleet("add", "--from", "plan.toml", code=code)

    assert "only your approval" in imported('["./a:b", "../lib:api"]')
    assert (project.card("use")["status"], project.card("use")["after"]) == ("draft", ["a"])
    project.fleet("approve", "use")
    assert "2 unchanged" in imported('["./a:b", "../lib:api"]')
    assert project.card("use")["reason"].endswith("lib:api, which has not landed yet")
    imported('["../lib:more"]')
    assert "lib:more, which fleet reads once you" in project.card("use")["reason"]
    assert "A recurring card cannot" in imported('["../lib:api"]\nevery = "0 0 * * *"', code=2)
