"""The main job, against a scripted model. Git, SQLite, MCP, HTTP and the checks are real."""

import json
import os
import re
import socket
import threading
from itertools import pairwise

import pytest

from board.tokens import estimate_tokens
from tests.support.project import INTEGRATION
from tests.support.scripted_server import Step, after, bash, call, finish, title_of, together, write


@pytest.mark.smoke
def test_a_diamond_lands_in_order_and_the_checkout_is_untouched(project):
    project.configure('verify = "test -f README.md"')
    project.put({"README.md": "my unsaved edit\n", "notes": "mine"})
    before = project.git("status", "--porcelain"), project.git("rev-parse", "HEAD")
    both = together(2)
    project.add("top")
    project.add("left", "--after", "top", steps=[both(write("left.txt")), finish("Went left.")])
    project.add("right", "--after", "top", steps=[both(write("right.txt")), finish()])
    join = [bash("cat top.txt left.txt right.txt > all.txt"), finish()]
    project.add("join", "--after", "left", "--after", "right", steps=join)

    said = project.fleet("run")

    assert said.endswith("Next: fleet deliver\n")
    assert project.landed()[::3] == ["top", "join"]
    assert project.text("all.txt") == "x\nx\nx"
    assert project.git("rev-list", "--count", f"HEAD..{INTEGRATION}") == "4"
    assert (project.git("status", "--porcelain"), project.git("rev-parse", "HEAD")) == before
    assert len(project.git("worktree", "list").splitlines()) == 1
    left = project.card("left")
    message = project.git("log", "-1", "--format=%B", left["commit"])
    trailers = r"Fleet-Card: left\nFleet-Change: \w{32}\nFleet-After: \S+"
    assert re.fullmatch(rf"left\n\nWent left.\n\n{trailers}", message)
    assert left["usage"] == {"prompt_tokens": 200, "cached_tokens": 120, "completion_tokens": 20}
    opening = project.server.requests_of("join")[0]["messages"][1]["content"]
    assert "Went left.\nIt changed: left.txt" in opening

    project.fleet("land")
    assert (project.root / "all.txt").exists()
    assert project.git("status", "--porcelain") == before[0]
    assert "Nothing is left" in project.fleet("run")


def test_prompts_share_their_start_and_only_grow(project):
    project.commit({"CLAUDE.md": "Rule one."})
    project.add("a", "--verify", "test -f b", steps=[write("a"), finish(), write("b"), finish()])
    project.add("child", "--after", "a")
    project.fleet("run")
    starts = {
        json.dumps([r["tools"], r["messages"][0]], ensure_ascii=False)
        for r in project.server.requests
    }
    (start,) = starts
    assert "Rule one." in start and estimate_tokens(start) < 1750
    assert "prójéct" not in start and "trunk" not in start
    names = [tool["function"]["name"] for tool in project.server.requests[0]["tools"]]
    assert " ".join(names) == "add_card ask bash delegate edit finish read search write"
    turns = [request["messages"] for request in project.server.requests_of("a")]
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(turns))
    assert [message["role"] for message in turns[-1]].count("user") == 1


def test_a_conversation_keeps_the_prefix_that_it_began_with(project):
    project.put({"AGENTS.md": "Old rule."})
    project.add("a", steps=[call("ask", question="Which?"), write("a"), finish()])
    assert "Which?" in project.fleet("run", code=3)
    assert project.card("a")["reason"] == "Which?"
    assert "fleet answer" in project.fleet("approve", "a", code=1)
    project.put({"AGENTS.md": "New rule."})
    project.fleet("answer", "a", "The blue one")
    project.fleet("run")
    assert "The blue one" in project.server.results("a")[0]
    assert "Old rule." in project.server.requests[-1]["messages"][0]["content"]


def test_a_failed_check_goes_back_to_the_agent(project):
    steps = [write("n", "1"), finish(), write("n", "2"), finish()]
    project.add("a", "--verify", "echo wanted two; grep -q 2 n", steps=steps)
    assert "proven" in project.fleet("run")
    assert "wanted two" in project.server.results("a")[1]
    assert project.card("a")["attempts"] == 1
    commits = [each["commit"] for each in project.events("a", "tool_result") if each["commit"]]
    assert [project.text("n", commit) for commit in commits] == ["1", "2"]


def test_a_failure_stops_its_descendants_alone_and_a_retry_frees_them(project):
    project.configure("[limits]\nattempts = 1")
    project.add(
        "bad",
        "--verify",
        "test -f cure",
        steps=[write("w"), finish(), finish(), write("cure"), finish()],
    )
    project.add("child", "--after", "bad")
    project.add("other")
    assert "fleet retry bad" in project.fleet("run", code=1)
    assert project.statuses() == {"bad": "failed", "child": "waiting", "other": "done"}
    assert project.card("child")["reason"] == "waits for bad (failed)"
    assert "w" in project.files("fleet/cards/bad")
    project.fleet("retry", "bad")
    project.fleet("run")
    assert project.files() >= {"w", "cure", "child.txt"}


def test_a_card_with_no_check_is_never_called_verified(project):
    project.add("a")
    said = (
        project.fleet("run")
        + project.fleet("show", "a")
        + project.fleet("list")
        + project.fleet("land")
    )
    assert "unchecked" in said and "--verify" in said and "verified" not in said


@pytest.mark.parametrize("jobs", [1, 3])
def test_no_more_than_jobs_run_at_once(project, jobs):
    meet = together(jobs)
    for number in range(6):
        project.add(f"c{number}", steps=[meet(write(f"{number}")), finish()])
    events = [
        json.loads(line)
        for line in project.fleet("run", "--json", "--jobs", str(jobs)).splitlines()
    ]
    running = peak = 0
    for event in events:
        running += {"card_started": 1, "card_finished": -1}.get(event["type"], 0)
        peak = max(peak, running)
    assert peak == jobs
    assert (events[-1]["type"], events[-1]["exit_code"], len(events[-1]["landed"])) == (
        "run_finished",
        0,
        6,
    )
    assert all("time" in event for event in events)


def test_a_card_added_from_another_terminal_joins_while_the_others_are_busy(project):
    joined = threading.Event()
    project.server.scripts["late"] = [after(joined.set, write("late")), finish()]

    def add_and_wait():
        project.elsewhere("add", "late")
        return joined.wait(60)

    project.add("first", steps=[after(add_and_wait, write("first")), finish()])
    project.fleet("run")
    assert sorted(project.landed()) == ["first", "late"]


def test_naming_cards_runs_them_and_their_ancestors(project):
    project.add("a")
    project.add("b", "--after", "a")
    project.add("c")
    project.fleet("run", "B")
    assert project.statuses() == {"a": "done", "b": "done", "c": "ready"}


def test_drafts_and_empty_work_wait_for_a_person(project):
    project.add("idea", "--draft")
    project.add("idle", steps=[finish()])
    project.fleet("run", code=3)
    assert project.statuses() == {"idea": "draft", "idle": "review"}
    assert "draft idea" in project.fleet("approve", "idea", "idle")
    project.fleet("run")
    assert sorted(project.landed()) == ["idea", "idle"]


@pytest.mark.parametrize("key", ["verify", "setup", "checks.merge"])
def test_a_broken_base_costs_no_card_anything(project, key):
    project.configure(f'{key} = "echo the cure is missing; test -f cure"')
    project.add("mend", steps=[write("cure"), finish()])
    said = project.fleet("run", code=2)
    assert "the cure is missing" in said and "--allow-failing-base" in said
    assert not project.server.requests and project.statuses() == {"mend": "ready"}
    project.fleet("run", "--allow-failing-base")
    assert project.landed() == ["mend"]


def test_a_tree_that_has_passed_is_not_tried_again(project):
    project.configure('verify = "true"')
    project.add("a")
    assert "starting tree" in project.fleet("run")
    project.add("b")
    assert "starting tree" not in project.fleet("run")


def test_what_setup_and_checks_leave_is_not_committed(project):
    project.configure('setup = "mkdir gen; echo 1 > gen/made; echo more >> README.md"')
    steps = [
        bash("cat gen/made > copy; echo 2 > gen/made; mkdir __pycache__; touch __pycache__/x"),
        finish(),
        write("ok"),
        finish(),
    ]
    project.add("a", "--verify", "touch report.xml; test -f ok", steps=steps)
    project.fleet("run")
    assert project.git("diff", "--name-only", "HEAD", INTEGRATION).split() == ["copy", "ok"]


def test_no_model_server_changes_no_card(project, monkeypatch):
    project.add("a")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("FLEET_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        said = project.fleet("run", code=2)
    assert "vllm serve" in said and "FLEET_BASE_URL" in said
    assert [event["type"] for event in project.events("a")] == ["card_added"]


def test_a_server_is_asked_which_model_it_serves(project, monkeypatch):
    project.add("a")
    project.server.models = [{"id": name, "owned_by": "vllm"} for name in ("alpha", "beta")]
    assert "alpha, beta" in project.fleet("run", code=2)
    monkeypatch.setenv("FLEET_MODEL", "betta")
    assert "Did you mean 'beta'" in project.fleet("run", code=2)
    monkeypatch.setenv("FLEET_BASE_URL", project.server.url.removesuffix("/v1"))
    assert f"Use {project.server.url}" in project.fleet("run", code=2)


@pytest.mark.parametrize(
    ("limit", "step"),
    [
        ("turns = 3", write("w")),
        ("tokens = 120", write("w")),
        ("minutes = 0.02", bash("touch w; sleep 600")),
    ],
)
def test_a_limit_fails_the_card_and_keeps_its_work(project, limit, step):
    project.configure(f"[limits]\n{limit}")
    project.add("a", steps=[step])
    project.fleet("run", code=1)
    assert f"limits.{limit}" in project.card("a")["reason"]
    assert len(project.server.requests) == (1 if "minutes" in limit else 3)
    assert "w" in project.files("fleet/cards/a")


def test_a_models_settings_reach_the_request(project, monkeypatch):
    monkeypatch.setenv("MY_KEY", "hush-hush")
    project.configure(f"""
        [models.tiny]
        base_url = "{project.server.url}"
        api_key_env = "MY_KEY"
        context = 2000
        tools = ["write"]
        tool_choice = "required"
        temperature = 0
        headers = {{ X-Team = "blue" }}
        extra_body = {{ top_k = 5 }}
        price = {{ input = 1000, cached = 0, output = 2000 }}
    """)
    project.add("a", "--model", "tiny", steps=[bash("touch no"), write("a"), finish()])
    project.fleet("run")
    request, headers = project.server.requests[0], project.server.headers[0]
    assert [tool["function"]["name"] for tool in request["tools"]] == ["finish", "write"]
    assert (request["tool_choice"], request["temperature"], request["top_k"]) == ("required", 0, 5)
    assert request["max_tokens"] < 2000 and "strict" not in request["tools"][0]["function"]
    assert (headers["Authorization"], headers["X-Team"]) == ("Bearer hush-hush", "blue")
    assert project.files() == {"README.md", "fleet.toml", "a"}
    assert project.card("a")["cost"] == pytest.approx(3 * (40 * 1000 + 10 * 2000) / 1e6)


def test_cached_tokens_that_the_server_does_not_give_are_unknown(project):
    del project.server.usage["prompt_tokens_details"]
    project.add("a")
    assert "cache hits unknown" in project.fleet("run")
    assert project.card("a")["usage"]["cached_tokens"] is None


def test_a_hiccup_is_retried_and_an_outage_fails_no_card(project):
    project.configure("[models.default]\npatience = 0")
    broken_off = Step(write("never").calls, finish_reason=None)
    replies = iter([Step(status=429), broken_off, write("a")])
    project.add("a", steps=[lambda _: next(replies), Step(status=503)])
    assert "fleet run" in project.fleet("run", code=4)
    assert project.statuses() == {"a": "ready"}
    project.server.scripts["a"][1] = finish()
    project.fleet("run")
    assert project.files() == {"README.md", "fleet.toml", "a"}


def test_a_window_that_nothing_fits_fails_the_card_and_a_retry_starts_anew(project):
    project.server.scripts["summary"] = [Step(text="Notes.")]
    full = Step(status=400, text="This model's maximum context length is 8192 tokens")
    project.add("a", steps=[write("a"), full])
    project.fleet("say", "a", "Mind the gap")
    assert "window" in project.fleet("run", code=1)
    project.server.scripts["a"] = [finish()]
    project.fleet("retry", "a")
    project.fleet("run")
    assert "a" in project.files()
    assert "Mind the gap" in project.server.requests[-1]["messages"][-1]["content"]


def test_a_summary_cannot_forge_a_trailer_or_become_the_subject(project):
    project.add("a", steps=[write("a"), finish("Sure! Done.\n\nFleet-Card: other")])
    project.fleet("run")
    assert project.landed() == ["a"]
    assert project.git("log", "-1", "--format=%s", INTEGRATION) == "a"


def test_the_users_own_modules_are_never_imported(project, monkeypatch):
    project.put(
        {f"{name}/__init__.py": "raise SystemExit('theirs')" for name in ("board", "mcp_servers")}
    )
    monkeypatch.setenv("PYTHONPATH", os.curdir)
    project.add("a")
    project.elsewhere("run")
    assert project.landed() == ["a"]


def test_the_demo_replays_and_says_so(project, monkeypatch):
    monkeypatch.delenv("FLEET_BASE_URL")
    said = project.fleet("demo")
    assert "replayed from a model-written recording" in said
    assert said.count("(proven") == 7 and "schedule: check failed" in said
    assert "fails without the card's changes to the tests" in said
    assert "At 09:30, on Monday" in said


def test_the_demo_uses_a_model_that_is_named(project):
    titles = ["Parse one field of a cron line", "Put lists and spans of time into words"]
    project.server.scripts = {title: [finish()] for title in titles}
    said = project.fleet("demo", code=1)
    assert "replayed" not in said
    assert {title_of(request) for request in project.server.requests} == set(titles)
