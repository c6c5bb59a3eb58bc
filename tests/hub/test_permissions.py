import pytest

from mcp_servers.permissions.policy import Policy
from tests.support.scripted_server import bash, finish, write


def verdict(policy, line):
    return policy.decide("bash", {"command": line}, read_only=False).verdict


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("read-only", ["allow", "deny", "deny", "deny"]),
        ("edit", ["allow", "allow", "ask", "ask"]),
        ("ask", ["allow", "ask", "ask", "ask"]),
        ("auto", ["allow", "allow", "allow", "allow"]),
    ],
)
def test_modes(mode, expected):
    tools = {"read": True, "edit": False, "bash": False, "tracker__close": False}
    decisions = [
        Policy(mode).decide(tool, {"command": "ls"}, read_only=ro) for tool, ro in tools.items()
    ]
    assert [decision.verdict for decision in decisions] == expected


def test_deny_beats_ask_beats_allow():
    policy = Policy("read-only", allow=["t__*"], ask=["t__d*"], deny=["t__delete_*"])
    verdicts = [
        policy.decide(tool, {}, read_only=True).verdict
        for tool in ("t__get", "t__do", "t__delete_it")
    ]
    assert verdicts == ["allow", "ask", "deny"]


@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "true && git  push origin",
        "false || git push; ls",
        "echo a | git push",
        "ls\ngit push &",
        "echo $(git push)",
        'echo "`git push`"',
        "cat <(git push)",
        "X=$(git push)",
        "(cd x; { git push; })",
        "if true; then git push; fi",
        "for x in 1; do git push; done",
        "f() { git push; }",
        "A=1 git push",
        "env A=1 timeout 5 git push",
        "/usr/bin/git push",
        "git -C . -c a=b push",
        "'git' \"pu\"sh",
        "g\\it push",
        "git \\\npush",
        "git >/dev/null push",
        "$'\\x67it' push",
        "bash -lc 'ls; git push'",
        "sudo sh -c \"eval 'git push'\"",
        "find . -exec git push \\;",
        "cat <<E\n$(git push)\nE",
        "cat <<E\n`git push`\nE",
        "trap 'git push' EXIT",
        # These cannot be told by reading, so they are refused too.
        "$G push",
        "gi? push",
        "echo git push | sh",
        'eval "$X"',
        "git push )(",
    ],
)
def test_a_denied_command_is_found_wherever_it_stands(line):
    decision = Policy(deny=["bash(git push*)"]).decide("bash", {"command": line}, read_only=False)
    assert decision.verdict == "deny" and "bash(git push*)" in decision.rule


@pytest.mark.parametrize(
    "line",
    [
        "echo git push",
        "grep 'git push' README.md # git push",
        "git log --grep push",
        "command -v bash && find . -name sh",
        "cat <<'E' > f\n$(git push) `git push`\nE",
        "[ -f x ] && ls *.py $HOME",
        "bash script.sh; bash --version",
        "python3 - <<E\nprint(1)\nE",
    ],
)
def test_a_mention_is_not_a_command(line):
    assert verdict(Policy(deny=["bash(git push*)"]), line) == "allow"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ls", "allow"),
        ("ls -l 2>&1 | cat - >/dev/null", "allow"),
        ("lsblk", "ask"),
        ("ls; rm x", "ask"),
        ("ls $(rm x)", "ask"),
        ("./ls", "ask"),
        ("PATH=. ls", "ask"),
        ("export PATH=.; ls", "ask"),
        ("PATH=.; ls", "ask"),
        ("cat a > b", "ask"),
        ("$X", "ask"),
    ],
)
def test_an_allowed_command_lends_nothing_to_its_neighbours(line, expected):
    assert verdict(Policy("ask", allow=["bash(ls *)", "bash(cat *)"]), line) == expected


@pytest.mark.smoke
def test_an_ask_blocks_one_card_frees_its_slot_and_is_settled_later(project):
    project.configure('jobs = 1\n[permissions]\nask = "bash(echo *)"\ndeny = "bash(rm *)"')
    steps = [
        write("first") + bash("echo yes >> log") + write("skipped"),
        bash("echo no >> log"),
        bash("rm log"),
        finish(),
    ]
    project.add("asks", steps=steps)
    project.add("other")
    project.fleet("run", code=3)
    assert project.statuses() == {"asks": "blocked", "other": "done"}
    assert "fleet approve" in project.fleet("answer", "asks", "ok", code=1)
    assert "bash(echo yes >> log)" in project.fleet("approve", "asks")
    project.fleet("run", code=3)
    assert "bash(echo no >> log)" in project.fleet("reject", "asks", "-m", "Once is enough")
    project.fleet("run")

    assert project.text("log") == "yes" and "skipped" not in project.files()
    *_, rejected, refused = project.server.results("asks")
    assert "Once is enough" in rejected and 'deny = "bash(rm *)"' in refused
    calls = [each for each in project.events("asks", "tool_called") if each["tool"] == "bash"]
    assert [each["decision"] for each in calls] == ["ask", "allow", "ask", "deny"]
    log = project.fleet("log", "asks")
    assert 'bash: deny (deny = "bash(rm *)")' in log and "from a person" in log


def test_a_rule_that_guards_nothing_is_not_passed_over(project):
    project.add("a")
    project.configure('permissions.deny = "Bash"')
    assert "Did you mean 'bash'" in project.fleet("run", code=2)
    project.configure('permissions.deny = "absent__*"')
    assert "matches no tool" in project.fleet("run")


def test_no_rule_keeps_a_card_from_finishing(project):
    project.configure('permissions.deny = "*"')
    project.add("a")
    project.fleet("run", code=3)
    assert project.card("a")["reason"] == "it changed nothing"
