import json
import secrets
import signal
import sys
import threading

import pytest

import subagents
from tests.support.scripted_server import PATIENCE, Step, bash, call, finish, write

CHECKS = 'verify = ["sh run.sh"]\n'


def fix(project, name, more=None, body=""):
    """Commit a fix with its test, and script the model to make the same fix."""
    project.server.scripts[f"Fix {name}"] = [write(f"{name}.txt", "fixed\n"), finish()]
    files = {f"{name}.txt": "fixed\n", f"tests/{name}.sh": f"grep -q fixed {name}.txt\n"}
    return project.commit(files | (more or {}), f"Fix {name}\n\n{body}")


def report(project, *args, code=0):
    said = project.fleet("eval", "--json", *args, code=code)
    return json.JSONDecoder().raw_decode(said, said.index('{\n  "tasks"'))[0]


def only_result(project, *args):
    (result,) = report(project, "--tasks", "1", *args)["scores"][0]["results"]
    return result


def reasons(done):
    return {each["subject"]: each["reason"] for each in done["left_out"]}


def test_the_real_change_scores_all_and_doing_nothing_scores_none(tested, other_server):
    first, second = fix(tested, "a", body="It has a bug."), fix(tested, "b")
    other_server.scripts = {"Fix a": [finish()], "Fix b": [finish()]}
    prices = "models.default.price = { input = 1000, cached = 0, output = 0 }\n"
    tested.put({"fleet.toml": f'{CHECKS}{prices}models.idle.base_url = "{other_server.url}"'})
    tested.add("mine")

    def state():
        git = [("for-each-ref",), ("status", "-s"), ("count-objects", "-v"), ("worktree", "list")]
        return [tested.git(*each) for each in git], tested.fleet("log", "--json")

    before, args = state(), ("HEAD~2..", "--model", "default", "--model", "idle")
    done = report(tested, *args)
    assert state() == before
    assert [(each["commit"], each["failing"]) for each in done["tasks"]] == [
        (second, ["tests/b.sh"]),
        (first, ["tests/a.sh"]),
    ]
    figures = ("solved", "tried", "rate", "interval", "turns", "computed_tokens", "cost")
    assert [[score[each] for each in figures] for score in done["scores"]] == [
        [2, 2, 1.0, [0.3424, 1.0], 4, 200, pytest.approx(0.16)],
        [0, 2, 0.0, [0.0, 0.6576], 2, 100, None],
    ]
    assert done["scores"][1]["results"][0]["reason"] == "it changed nothing"
    assert "It has a bug." in tested.server.requests_of("Fix a")[0]["messages"][1]["content"]

    asked = len(tested.server.requests)
    table = [" ".join(line.split()) for line in tested.fleet("eval", *args).splitlines()]
    assert "default 2/2 100% 34% to 100% 4 200 0.16" in table
    assert f"{first[:8]} Fix a solved failed" in table
    assert len(tested.server.requests) == asked


@pytest.mark.bubblewrap
def test_the_agent_finds_no_trace_of_the_commit_or_of_later_ones(tested):
    future = f"future{secrets.token_hex(8)}"  # not in this file, which the search may reach
    commit = fix(tested, "a", {"tests/a.sh": f"grep -q fixed a.txt # {future}\n"})
    later = {"AGENTS.md": future, ".agents/skills/x/SKILL.md": f"---\nname: {future}\n---\n"}
    tested.commit(later | {"later.py": f"def {future}(): pass"}, future)
    tested.git("tag", future)
    tested.git("branch", f"{future}-branch")
    tested.put({"untracked.txt": future})
    look = (
        "git cat-file --batch-all-objects --batch | tr -cd '[:print:]\\n'; git for-each-ref;"
        "git log --all; git reflog; ls -R;"
        f"grep -rs '[f]{future[1:]}' . '{tested.root.parent}' /tmp"
    )
    tested.server.scripts["Fix a"] = [bash(look), call("read", path="tests/a.sh"), finish()]
    assert not only_result(tested)["solved"]
    found, read = tested.server.results("Fix a")
    assert "grep -q works old.txt" in found
    assert "fixed" not in found + read
    sent = json.dumps(tested.server.requests)
    assert future not in sent and commit[:7] not in sent


def test_commits_that_make_no_task_are_left_out_with_the_reason(tested):
    tested.commit({".github/workflows/test.yml": "on: push"}, "No test")
    tested.commit({"tests/more.sh": "true"}, "Only a test")
    tested.commit({"tests/same.sh": "true", "c.txt": ""}, "Refactor")
    tested.commit({"tests/broken.sh": "false", "d.txt": ""}, "Broken")
    commit = fix(tested, "a")  # counts, although another test still fails
    done = report(tested, "--dry-run")
    assert [each["commit"] for each in done["tasks"]] == [commit, tested.git("rev-parse", "@~5")]
    assert reasons(done) == {
        "Broken": "fails_after",
        "Refactor": "passes_before",
        "Only a test": "no_code",
        "No test": "no_tests",
        "A person's commit": "no_parent",
    }
    assert not done["scores"] and not tested.server.headers
    assert only_result(tested)["solved"]


@pytest.mark.parametrize(
    ("change", "failing"),
    [
        ("rm -r tests; echo 'exit 0' > run.sh", "tests/a.sh"),
        ("echo true > tests/a.sh", "tests/a.sh"),
        ("echo fixed > a.txt; echo > old.txt; echo true > tests/old.sh", "tests/old.sh"),
    ],
)
def test_work_is_judged_by_the_real_tests_and_runner(tested, change, failing):
    fix(tested, "a")
    tested.server.scripts["Fix a"] = [bash(change), finish()]
    assert only_result(tested)["reason"] == f"fails {failing}"


def test_a_flaky_test_makes_no_task(tested):
    toggle = "grep -q fixed a.txt && test ! -e ran && touch ran\n"
    fix(tested, "a", {"tests/a.sh": toggle})
    assert reasons(report(tested, "HEAD~1..", code=2)) == {"Fix a": "flaky"}


def test_pytest_names_the_failing_tests_and_runs_only_the_commits_own(project):
    project.commit({"m.py": "x = 1\n", "test_other.py": "def test_other(): assert False\n"})
    test = "from m import y\ndef test_y(): assert y == 2\n"
    project.commit({"m.py": "x = 1\ny = 2\n", "test_m.py": test}, "Add y")
    project.server.scripts["Add y"] = [write("m.py", "y = 1 + 1\n"), finish()]
    command = f"{sys.executable} -m pytest --color=yes -p no:cacheprovider {{tests}}"
    done = report(project, "--tasks", "1", "--verify", command)
    assert done["tasks"][0]["failing"] == ["test_m.py::test_y"]
    assert done["scores"][0]["solved"] == 1
    assert "test_m.py" not in json.dumps(project.server.requests)


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_commit_whose_change_is_installed_in_a_shared_folder_is_left_out(tested, is_rewritten):
    code = "fixed, in a line that is long enough to tell this file from any other one\n"
    commit = fix(tested, "a", {"a.txt": code})
    if is_rewritten:
        tested.commit({"a.txt": (code := code.replace("line", "sentence"))})
    tested.put({"vendor/a.txt": code, "fleet.toml": f'{CHECKS}workspace.copy = ["vendor"]'})
    said = tested.fleet("eval", commit, "--commits", "1", code=2)
    assert "vendor/a.txt" in said and "editable" in said


def test_it_goes_on_after_ctrl_c_and_repeats_no_finished_trial(tested):
    fix(tested, "a"), fix(tested, "b")
    server, script = tested.server, tested.server.scripts["Fix a"]
    server.scripts["Fix a"] = [Step(stall=threading.Event())]
    with tested.started("eval", "--tasks", "2", "--jobs", "1") as process:
        with server.asked:
            assert server.asked.wait_for(lambda: server.stalls, PATIENCE)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[0]
    assert process.returncode == 130 and "Traceback" not in said
    server.scripts["Fix a"] = script
    assert report(tested, "--tasks", "2")["scores"][0]["solved"] == 2
    assert len(server.requests_of("Fix b")) == 2
    report(tested, "--tasks", "1", "--fresh")
    assert len(server.requests_of("Fix b")) == 4


def test_a_result_is_not_reused_after_an_upgrade(tested, tmp_path, monkeypatch):
    fix(tested, "a")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    monkeypatch.setattr(subagents, "__path__", [str(tmp_path / "fleet"), *subagents.__path__])

    def trials_after(changed):
        (tmp_path / changed).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / changed).write_text("new")
        only_result(tested)
        return len(tested.server.requests_of("Fix a")) // 2

    changes = ["env/bin/a", "env/a.pyc", "env/a-2.dist-info/METADATA", "fleet/prompts.toml"]
    assert list(map(trials_after, changes)) == [1, 1, 2, 3]


def test_a_budget_stops_it_and_is_no_failure_of_the_model(tested):
    fix(tested, "a"), fix(tested, "b")
    tested.put({"fleet.toml": f"{CHECKS}budget.tokens = 150"})
    stopped = report(tested, "--tasks", "2", "--jobs", "1", code=4)
    assert "budget.tokens" in stopped["stopped_by"]
    assert (stopped["scores"][0]["solved"], stopped["scores"][0]["tried"]) == (1, 1)
    assert report(tested, "--tasks", "2")["scores"][0]["solved"] == 2


def test_an_outage_is_no_failure_of_the_model(tested):
    fix(tested, "a")
    tested.server.scripts["Fix a"] = [Step(status=503)]
    tested.server.control = Step(status=503)
    tested.put({"fleet.toml": f"{CHECKS}models.default.patience = 0.1"})
    (score,) = report(tested, "--tasks", "1", code=4)["scores"]
    assert (score["tried"], score["rate"], score["interval"]) == (0, None, None)


def test_a_task_that_the_server_refuses_is_tried_again_the_next_time(tested):
    fix(tested, "a")
    script, tested.server.scripts["Fix a"] = tested.server.scripts["Fix a"], [Step(status=400)]
    assert "HTTP 400" in only_result(tested)["reason"]
    tested.server.scripts["Fix a"] = script
    assert only_result(tested)["solved"]


def test_a_missing_agent_is_reported_before_the_search(tested):
    tested.put({"fleet.toml": f'{CHECKS}agents.mine.command = "no-such-program"'})
    said = tested.fleet("eval", "--agent", "mine", code=2)
    assert "no-such-program" in said and "Looking for tasks" not in said


@pytest.mark.bubblewrap
def test_the_agent_gets_no_network_and_no_server_from_outside_its_sandbox(tested):
    fix(tested, "a")
    outside = 'permissions.network = true\nmcp.forge.command = "no-such-program"\n'
    tested.put({"fleet.toml": CHECKS + outside})
    reach = f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{tested.server.server_port}' && echo reached"
    tested.server.scripts["Fix a"] = [bash(reach), finish()]
    only_result(tested)
    assert "refused" in tested.server.results("Fix a")[0]


def test_an_external_agent_is_scored_with_a_warning(tested):
    fix(tested, "a")
    agent = """agents.mine.command = "sh -c 'echo fixed > a.txt'"\n"""
    tested.put({"fleet.toml": CHECKS + agent})
    done = report(tested, "--tasks", "1", "--agent", "mine")
    assert [(s["name"], s["solved"], s["computed_tokens"]) for s in done["scores"]] == [
        ("mine", 1, None)
    ]
    assert any("mine has the network" in each for each in done["warnings"])


def test_without_a_sandbox_it_warns_that_the_answers_can_be_read(tested):
    fix(tested, "a")
    done = report(tested, "--tasks", "1", "--no-sandbox")
    assert any("could look up the answers" in each for each in done["warnings"])


def test_a_subject_stays_text(tested):
    fix(tested, "a")
    tested.git("commit", "--amend", "-qm", "[red]Fix\x1b[2J é")
    said = tested.fleet("eval", "--tasks", "1", "--dry-run")
    assert "[red]Fix" in said and "\x1b" not in said


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["--model", "nope"], "no [models.nope]"),
        (["--agent", "nope"], "nope"),
        (["--agent", "plan"], "cannot change files"),
        (["nope"], "'nope' names no commit"),
        (["README.md"], "names no commit"),
        (["--verify", " "], "is empty"),
        (["HEAD~1"], "No task can be made"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tested, args, expected):
    assert expected in tested.fleet("eval", *args, code=2)


def test_a_project_with_no_checks_is_told_how_to_name_them(project):
    assert "--verify" in project.fleet("eval", code=2)


def test_a_shallow_clone_is_told_to_fetch_more(tested, tmp_path):
    fix(tested, "a")
    tested.git("clone", "-q", "--depth=1", tested.root.as_uri(), str(tmp_path / "clone"))
    tested.root = tmp_path / "clone"
    args = ("--verify", "sh run.sh", "--tasks", "1")
    assert "git fetch --deepen" in tested.fleet("eval", *args, code=2)
    tested.git("fetch", "-q", "--deepen=1")
    assert report(tested, *args)["scores"][0]["solved"] == 1


def test_a_partial_clone_fetches_the_files_that_a_task_needs(tested, tmp_path):
    fix(tested, "a")
    tested.git("config", "uploadpack.allowFilter", "true")
    tested.git("clone", "-q", "--filter=blob:none", tested.root.as_uri(), str(tmp_path / "clone"))
    tested.root = tmp_path / "clone"
    assert only_result(tested, "--verify", "sh run.sh")["solved"]
