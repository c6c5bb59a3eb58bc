"""A group from its pilot to its followers, with a scripted model."""

import json

from tests.support.scripted_server import bash, call, finish, write

ODD = "src/z it's $(here).py"
PILOT = "port-src-a-py"


def add_group(project, *paths, options=()):
    project.commit(dict.fromkeys(paths, "old\n"))
    for path in paths:
        project.server.scripts[f"Port {path}"] = [write(path, "ported\n"), finish()]
    check = ("--verify", "grep -q ported {item}", "--touches", "{item}")
    project.fleet("add", "Port {item}", "--each", "src/*.py", *check, *options)


def system_of(project, path):
    return project.server.requests_of(f"Port {path}")[0]["messages"][0]["content"]


def test_followers_wait_for_the_pilot_and_share_what_it_taught(project):
    project.configure('review = "after"\n')
    add_group(project, "src/a.py", "src/b.py", ODD)
    project.server.scripts["Port src/a.py"] += [write("src/a.py", "# head\nported\n"), finish()]
    said = project.fleet("run", code=3)
    assert "2 waiting" in said
    assert f"waits until you approve its pilot {PILOT}" in said
    assert project.landed() == [PILOT] and project.card("port-src-b-py")["status"] == "waiting"

    project.fleet("reject", PILOT, "-m", "Always add the head.", "--yes")
    project.fleet("run", code=3)
    project.fleet("approve", PILOT)
    project.fleet("run")
    assert project.text(ODD) == "ported"
    shared, lesson = system_of(project, "src/a.py"), system_of(project, "src/b.py")
    assert lesson == system_of(project, ODD) and lesson.startswith(shared)
    assert all(part in lesson for part in ("Port src/a.py", "Always add the head.", "+# head"))
    assert "+ported\n```" in lesson and "src/b.py" not in lesson.removeprefix(shared)

    project.fleet("undo", PILOT, "--yes")
    assert len(project.landed()) == 2


def test_a_pilot_that_is_sent_back_later_reaches_the_followers_that_have_begun(project):
    add_group(project, *(f"src/{name}.py" for name in "abcd"))
    project.server.scripts["Port src/a.py"][0] = write("src/a.py", "ported\n" * 50_000)
    project.server.scripts["Port src/c.py"] = [call("ask", question="How?")]
    project.fleet("run", PILOT, "port-src-b-py", "port-src-c-py", code=3)
    lesson = system_of(project, "src/b.py").removeprefix(system_of(project, "src/a.py"))
    assert len(lesson) < 25_000 and "characters left out" in lesson

    project.fleet("reject", PILOT, "-m", "Use tabs.", "--yes")
    assert project.card("port-src-b-py")["flags"] == [f"its pilot {PILOT} was sent back afterwards"]
    assert "Use tabs." in json.dumps(project.events("port-src-c-py", "feedback"))
    assert project.card("port-src-d-py")["reason"] == f"waits for its pilot {PILOT}"
    project.fleet("rm", PILOT, "--yes")
    assert project.card("port-src-b-py")["pilot"]


def test_an_external_follower_gets_the_lesson_too(project):
    script = "n=$(ls | grep -c prompt); cat > prompt-$n"
    project.configure(f"[agents.cli]\ncommand = {json.dumps(['sh', '-c', script])}\n")
    project.fleet("add", "Do {item}", "--each-line", "-", "--agent", "cli", stdin="one\ntwo")
    project.fleet("say", "do-one", "Mind the gap.")
    project.fleet("run")
    lesson, _, task = project.text("prompt-1").rpartition("Your task: ")
    assert "Already done: Do one" in lesson and task == "Do two"
    assert "What people said to its agent:\n\nA person says: Mind the gap." in lesson


def test_a_group_whose_followers_keep_failing_stops(project):
    project.configure("jobs = 1\nlimits.turns = 2\n")
    add_group(project, *(f"src/{name}.py" for name in "abcde"))
    for name in "bcd":
        project.server.scripts[f"Port src/{name}.py"] = [call("read", path="README.md")]
    assert "too many of its group failed" in project.fleet("run", code=1)
    assert not project.server.requests_of("Port src/e.py")
    project.fleet("cancel", "port-src-b-py")
    assert project.card("port-src-e-py")["status"] == "ready"


def test_the_lesson_survives_compaction(project):
    add_group(project, "src/a.py", "src/b.py")
    project.server.window = 8192
    project.fleet("say", PILOT, "Mind the gap.")
    project.server.scripts["Port src/b.py"][:0] = [bash(f"seq {n} 2000") for n in range(6)]
    project.fleet("run")
    assert project.events("port-src-b-py", "compacted")
    last = project.server.requests_of("Port src/b.py")[-1]["messages"][0]["content"]
    assert "Mind the gap." in last and last == system_of(project, "src/b.py")
