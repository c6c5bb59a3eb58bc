"""`share`, `copy` and `setup`: checks see the card's code, and the user's files are safe."""

import json
import shutil
import venv

import pytest

from mcp_servers.sandbox import toolchains
from mcp_servers.sandbox.selection import how_to_get_bubblewrap
from tests.support.scripted_server import bash, finish, write

INSTALL = (
    'setup = "mkdir -p .venv; cp requirements.txt .venv/installed; cp requirements.txt deps.lock"\n'
)


def editable_project(project):
    project.commit({".gitignore": ".venv/\n", "src/app.py": "VALUE = 1\n"})
    venv.create(project.root / ".venv", symlinks=True)
    (site,) = project.root.glob(".venv/lib/*/site-packages")
    (site / "app.pth").write_text(str(project.root / "src"))


@pytest.mark.bubblewrap
def test_an_editable_install_in_a_shared_venv_imports_the_cards_code(project):
    editable_project(project)
    settings = (project.root / ".venv/pyvenv.cfg").read_text()
    steps = [
        bash("echo broken > .venv/pyvenv.cfg"),
        write(".venv/x"),
        write("src/app.py", "VALUE = 2\n"),
        finish(),
    ]
    project.add("a", "--verify", "python -c 'import app; assert app.VALUE == 2'", steps=steps)
    project.fleet("run")
    assert project.card("a")["files"] == ["src/app.py"]
    assert (project.root / ".venv/pyvenv.cfg").read_text() == settings
    assert "is shared" in project.server.results("a")[1]


def test_without_mounts_nothing_leads_back_to_the_checkout(project, monkeypatch):
    editable_project(project)
    monkeypatch.setenv("PYTHONPATH", str(project.root / "src"))
    check = "test ! -e .venv && python3 -c 'import app; assert app.VALUE == 2'"
    project.add("a", "--verify", check, steps=[write("src/app.py", "VALUE = 2\n"), finish()])
    assert "do not get .venv" in project.fleet("run", "--no-sandbox")


@pytest.mark.bubblewrap
@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_workspace_laid_out_as_pnpm_does_it(project):
    manifests = {f"{folder}package.json": "{}" for folder in ("", "packages/app/", "packages/lib/")}
    project.commit(
        {".gitignore": "node_modules\n", "packages/lib/index.js": "module.exports = 1", **manifests}
    )
    project.put({"node_modules/.pnpm/dep@1/node_modules/dep/index.js": "module.exports = 10"})
    (nested := project.root / "packages/app/node_modules").mkdir()
    (nested / "lib").symlink_to("../../lib")
    (nested / "dep").symlink_to("../../../node_modules/.pnpm/dep@1/node_modules/dep")
    check = """cd packages/app && node -e 'process.exit(require("lib") + require("dep") - 12)'"""
    project.add(
        "a",
        "--verify",
        check,
        steps=[write("packages/lib/index.js", "module.exports = 2"), finish()],
    )
    project.fleet("run")
    assert project.card("a")["files"] == ["packages/lib/index.js"]


def test_a_copy_is_the_cards_own_and_is_never_committed(project):
    project.configure('workspace.copy = [".env.test", "absent"]')
    project.put({".env.test": "mine", ".env": "unlisted"})
    check = "test -f .env.test && test ! -e .env"
    project.add("a", "--verify", check, steps=[write(".env.test", "theirs"), write("a"), finish()])
    assert "absent is listed" in project.fleet("run")
    assert (
        project.card("a")["files"] == ["a"] and (project.root / ".env.test").read_text() == "mine"
    )


def with_dependencies(project, settings=""):
    project.commit({".gitignore": ".venv/\n", "requirements.txt": "old\n", "deps.lock": "old\n"})
    project.put({".venv/installed": "old\n"})
    project.configure(INSTALL + settings)


def test_a_new_dependency_is_installed_once_a_person_allows_it(project):
    with_dependencies(project)
    has_it = "grep -q new .venv/installed"
    project.add(
        "a", "--verify", has_it, steps=[write("requirements.txt", "new\n"), bash(has_it), finish()]
    )
    project.add("child", "--after", "a", "--verify", has_it)
    project.fleet("run", code=3)
    assert "requirements.txt" in project.card("a")["reason"]
    project.fleet("approve", "a")
    project.fleet("run")
    assert project.server.results("a")[1] == "[It succeeded, with no output.]"
    assert project.text("deps.lock") == "new" and project.landed() == ["a", "child"]
    assert (project.root / ".venv/installed").read_text() == "old\n"


def test_setup_brings_a_stale_shared_folder_up_to_date_for_the_card_alone(project):
    with_dependencies(project)
    project.commit({"requirements.txt": "pulled\n"})
    project.add("a", "--verify", "grep -q pulled .venv/installed")
    project.fleet("run")
    assert (project.root / ".venv/installed").read_text() == "old\n"


@pytest.mark.bubblewrap
def test_setup_can_add_to_a_package_cache_for_its_worktree_alone(project, tmp_path, monkeypatch):
    (store := tmp_path / "home/.local/share/pnpm/store").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    project.configure('setup = "mkdir -p ~/.local/share/pnpm/store/new"')
    project.add("a", "--verify", "test -d ~/.local/share/pnpm/store/new")
    project.fleet("run")
    assert list(store.iterdir()) == []


def test_config_can_allow_setup_beforehand(project):
    with_dependencies(project, 'permissions.allow = "setup"')
    project.add(
        "a",
        "--verify",
        "grep -q new .venv/installed",
        steps=[write("requirements.txt", "new\n") + finish()],
    )
    project.fleet("run")
    assert project.card("a")["attempts"] == 0


def test_a_refused_dependency_is_never_installed_and_cannot_land(project):
    with_dependencies(project)
    steps = [
        write("requirements.txt", "new\n") + finish(),
        finish(),
        write("requirements.txt", "old\n"),
        write("a"),
        finish(),
    ]
    project.add("a", steps=steps)
    project.fleet("run", code=3)
    project.fleet("reject", "a", "-m", "No new packages")
    project.fleet("run")
    assert "setup may not run" in json.dumps(project.server.results("a"))
    assert project.card("a")["files"] == ["a"]


@pytest.mark.parametrize(
    "setup", ["./prepare", "sh tools/x && ./prepare", "pip install -r prepare || true"]
)
def test_a_file_that_setup_runs_or_reads_needs_leave_too(project, setup):
    project.commit({"prepare": "", "tools/x": ""})
    project.configure(f'setup = "true || ({setup})"')
    project.add("a", steps=[write("prepare"), finish()])
    project.fleet("run", code=3)
    assert project.card("a")["need"] == "setup"


def test_checks_and_commands_run_as_in_ci_and_setup_does_not(project, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    project.configure('setup = "test x$CI = x"')
    steps = [bash("echo $CI,$FORCE_COLOR > seen"), finish()]
    project.add("a", "--verify", "test $CI,$FORCE_COLOR,$NO_COLOR = 1,1,", steps=steps)
    project.fleet("run")
    assert project.text("seen").strip() == "1,"


def test_the_advice_says_why_an_installed_bubblewrap_does_not_start(tmp_path, monkeypatch):
    (fake := tmp_path / "bin/bwrap").parent.mkdir()
    fake.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", str(fake.parent), prepend=":")
    said = how_to_get_bubblewrap()
    assert "setting up uid map" in said and "AppArmor" in said and "Install bubble" not in said


@pytest.mark.bubblewrap
def test_a_tool_that_is_linked_onto_the_path_runs_and_its_neighbours_stay_hidden(
    project, tmp_path, monkeypatch
):
    home = tmp_path / "home"
    files = {
        "opt/tool/bin/tool": '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/data"',
        "opt/tool/lib/data": "found",
        "opt/tool/token": "secret",
        "notes/diary": "secret",
        ".local/bin/.keep": "",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    (home / "opt/tool/bin/tool").chmod(0o755)
    for name in ("opt/tool/bin/tool", "notes/diary", "notes", "missing"):
        (home / ".local/bin" / name.rpartition("/")[2]).symlink_to(home / name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(home / ".local/bin"), prepend=":")
    project.add("a", steps=[bash("tool > seen; cat ~/opt/tool/token ~/notes/* >> seen"), finish()])
    project.fleet("run")
    assert project.text("seen") == "found"


def test_caches_are_found_where_variables_put_them_but_never_the_whole_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("code/go/pkg/mod", "rust/registry", ".m2/repository"):
        (tmp_path / name).mkdir(parents=True)
    moved = {"GOPATH": f"{tmp_path}/code/go:/other", "CARGO_HOME": f"{tmp_path}/rust"}
    assert tmp_path not in toolchains.caches({"GOMODCACHE": str(tmp_path)})
    names = [str(path.relative_to(tmp_path)) for path in toolchains.caches(moved)]
    assert names == [".m2/repository", "code/go/pkg/mod", "rust/registry"]
