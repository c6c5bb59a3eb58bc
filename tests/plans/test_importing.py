"""`fleet add --from`, on a real board."""

import json

import pytest

from tests.support.scripted_server import call, finish, write


def imported(project, plan, code=0):
    return project.fleet("add", "--from", "-", stdin=json.dumps(plan), code=code)


@pytest.mark.smoke
def test_a_second_import_updates_and_never_doubles(project):
    project.server.scripts = {
        "A": [write("a"), finish()],
        "B": [call("ask", question="?"), write("b"), finish()],
    }
    plan = [
        {"id": "a", "title": "A"},
        {"title": "B"},
        {"title": "Twin", "draft": True},
        {"title": "Twin", "draft": True},
    ]
    assert "a\nb\ntwin\ntwin-2\n" in imported(project, {"brief": "Be brief.", "cards": plan})
    project.fleet("run", code=3)
    assert "Be brief." in project.server.requests[0]["messages"][0]["content"]

    plan[0]["title"], plan[1]["body"] = "Changed", "A new body."
    said = imported(project, [{"title": "New", "after": ["B"], "draft": True}, *plan])
    assert "Added 1 card, updated 1, 2 unchanged" in said and "Left 1 card alone: a (done)" in said
    assert project.card("a")["title"] == "A" and project.card("new")["after"] == ["b"]
    project.fleet("answer", "b", "Yes")
    project.fleet("run", code=3)
    assert "A new body." in project.server.results("B")[0] and len(project.statuses()) == 5


def test_it_is_all_or_none(project):
    imported(project, [{"id": "a", "title": "A"}])
    project.put(
        {"plan.yaml": "- {id: a, title: Changed}\n- title: Fine\n- {title: Bad, model: nope}"}
    )
    said = project.fleet("add", "--from", "plan.yaml", code=2)
    assert "plan.yaml: line 3" in said and "No card was changed" in said
    assert "cycle" in imported(
        project,
        [{"id": "b", "title": "B", "after": "a"}, {"id": "a", "title": "A", "after": "b"}],
        2,
    )
    assert project.statuses() == {"a": "ready"} and project.card("a")["title"] == "A"
    assert "no other option" in project.fleet("add", "--from", "plan.yaml", "--review", code=2)
    assert "Cannot read" in project.fleet("add", "--from", "absent.yaml", code=2)
    assert "no title" in project.fleet("add", code=2)


def test_ten_thousand_cards_in_one_chain_given_backwards(project):
    plan = [
        {"id": f"c{n}", "title": "Same", "after": [f"c{n - 1}"] * bool(n)} for n in range(10_000)
    ]
    assert "Added 10,000 cards" in imported(project, plan[::-1])
    assert project.card("c9999")["reason"] == "waits for c9998"
    assert [event["type"] for event in project.events("c5000")] == ["card_added"]


def test_after_means_the_plans_own_card_and_only_one(project):
    imported(project, [{"id": "parse", "title": "Old work"}])
    imported(project, [{"title": "Parse"}, {"id": "child", "title": "Child", "after": "Parse"}])
    assert project.card("child")["after"] == ["parse-2"]
    twins = [{"title": "Twin"}, {"title": "Twin"}, {"title": "Last", "after": "Twin"}]
    assert "is the title of 2 cards" in imported(project, twins, code=2)


def test_no_part_of_a_plan_is_dropped_in_silence(project):
    def add(text, code=0):
        return project.fleet("add", "--from", "-", stdin=text, code=code)

    assert "no key 'verfy'" in add("title,verfy\nA,true\n", code=2)
    assert "no key 'title'" in add("title: Plan\ncards: [A]\n", code=2)
    assert "line 2: This code block is never closed" in add("- [ ] A\n```\n- [ ] B\n", code=2)
    add('title,body\nTable,"Steps:\n- [ ] one"\n')
    add("title: Single\nbody: |\n  - [ ] two\n")
    add("```\n~~~\n- [ ] Quoted\n```\n- [ ] After\n")
    assert list(project.statuses()) == ["table", "single", "after"]
