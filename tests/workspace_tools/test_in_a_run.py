"""The tools in a real worktree and sandbox. The model is scripted."""

import pytest

from tests.support.scripted_server import bash, call, finish, write


def test_an_agent_can_see_all_that_it_has_changed(project):
    project.add("a", steps=[write("README.md"), write("new"), bash("git status -s"), finish()])
    project.fleet("run")
    assert project.server.results("a")[2].split() == ["M", "README.md", "??", "new"]


@pytest.mark.parametrize("sandbox", ["", 'permissions.sandbox = "off"'])
def test_an_absolute_path_means_what_it_does_in_a_command(project, sandbox, tmp_path):
    def at_printed_paths(request):
        root, temp = request["messages"][-1]["content"].splitlines()
        return (
            write(f"{root}/src/new")
            + write(f"{temp}/scratch", "kept\n")
            + call("read", path="$TMPDIR/scratch")
            + call("search", pattern="x", path=f"{root}/src")
            + call("read", path=f"{temp}/link")
            + call("read", path=f"{root}/../secret")
            + call("read", path=f"{root}/.git")
            + bash('cat "$TMPDIR/scratch"')
        )

    (secret := tmp_path / "secret").write_text("hidden")
    project.configure(sandbox)
    project.commit({"src/AGENTS.md": "Be brief."})
    look = bash(f'pwd; echo "$TMPDIR"; ln -s \'{secret}\' "$TMPDIR/link"')
    project.add("a", steps=[look, at_printed_paths, finish()])
    project.fleet("run")
    _, wrote, _, read, found, link, above, git, seen = project.server.results("a")
    assert "src/new" in project.files() and "scratch" not in project.files()
    assert "Be brief." in wrote and read.strip() == seen.strip() == "kept" and "src/new" in found
    assert "leads out" in link and "leads out" in above and "out of reach" in git


def test_colours_reach_the_model_only_from_a_file_that_it_reads(project):
    coloured = "\x1b[1;31mred\x1b(B\x1b[m \x1b]8;;http://a.test\x1b\\link\x1b]8;;\a\n"
    project.commit({"expected": coloured})
    steps = [bash("cat expected"), call("read", path="expected"), finish(), write("a"), finish()]
    project.add("a", "--verify", "cat expected; test -e a", steps=steps)
    project.fleet("run")
    ran, read, checked, _ = project.server.results("a")
    assert ran.strip() == "red link" and read == coloured and "\nred link\n" in checked
