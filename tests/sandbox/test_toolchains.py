"""Commands use the user's own tools, versions and registries, and never their logins."""

import json
import os
import shutil

import pytest

from mcp_servers.sandbox.logins import without_logins
from tests.sandbox.commands import outputs, put_files
from tests.support.registry import Registry


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in filter(lambda name: name.lower().startswith("npm_config_"), list(os.environ)):
        monkeypatch.delenv(name)
    return folder


def test_version_files_are_found_at_home_above_the_checkout_and_untracked(
    project, sandbox, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    put_files(tmp_path, {"settings/mise/config.toml": "moved ", ".tool-versions": "above "})
    put_files(home, {".python-version": "home "})
    project.put({"mise.local.toml": "untracked"})
    files = '"$XDG_CONFIG_HOME"/mise/* ../.tool-versions ~/.python-version mise.local.toml'
    assert outputs(project, f"cat {files}; git status -s") == ["moved above home untracked"]
    assert project.card("a")["files"] == ["done"]


@pytest.mark.bubblewrap
def test_an_ignored_folder_on_the_path_is_shared_but_the_projects_own_build_is_not(
    project, monkeypatch
):
    project.commit({".gitignore": ".pixi\nbin\n"})
    put_files(project.root, {".pixi/envs/default/bin/tool": "#!/bin/sh\necho mine", "bin/old": ""})
    folders = f"{project.root}/.pixi/envs/default/bin:{project.root}/bin"
    monkeypatch.setenv("PATH", folders, prepend=os.pathsep)
    assert outputs(project, "tool; test ! -e bin") == ["mine"]


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
@pytest.mark.parametrize(
    ("token", "logins"), [("let-me-in", ["~/.npmrc"]), ("${NPM_TOKEN}", ["NPM_TOKEN"])]
)
def test_setup_asks_the_private_registry_and_logs_in_only_when_the_config_says_so(
    project, home, monkeypatch, token, logins
):
    monkeypatch.setenv("NPM_TOKEN", "let-me-in")
    with Registry() as public, Registry("@acme/ui", token="let-me-in") as private:
        login = f"{private.url.removeprefix('http:')}/:_authToken={token}"
        put_files(home, {".npmrc": f"@acme:registry={private.url}\n{login}\n"})
        npmrc = f"registry={public.url}\nupdate-notifier=false\naudit=false\npackage-lock=false\n"
        manifest = json.dumps({"dependencies": {"@acme/ui": "1.0.0"}})
        project.commit({".npmrc": npmrc, "package.json": manifest})
        project.configure('setup = "npm install"')
        project.add("refused")
        assert "permissions.logins" in project.fleet("run", code=2)
        project.configure(f'setup = "npm install"\npermissions.logins = {json.dumps(logins)}')
        (seen,) = outputs(project, "ls node_modules/@acme; cat ~/.npmrc; echo $NPM_TOKEN")
    assert seen == f"ui\n@acme:registry={private.url}\n{login.partition('=')[0]}="
    assert not public.asked


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("//r.example/:_authToken=hidden\r\nalways-auth=true\r\n", "always-auth=true"),
        ("index-url = https://me:hidden@r.example/simple", "https://r.example/simple"),
        ('npmScopes:\n  a:\n    npmAuthToken: "hidden"\n    npmRegistryServer: r', "Server: r"),
        ('[registries.a]\nindex = "sparse+https://r/"\ntoken = "hidden"', "sparse+https://r/"),
        ("<server><id>r</id><password>hidden</password></server>", "<id>r</id>"),
        ("repoUser=me\nrepoPassword=hidden\norg.gradle.jvmargs=-Xmx2g", "-Xmx2g"),
        ('scopes = { a = { token = "hidden", url = "https://r/" } }', 'url = "https://r/"'),
    ],
)
def test_logins_are_taken_out_of_settings(text, kept):
    assert "hidden" not in without_logins(text) and kept in without_logins(text)


def test_a_failure_names_what_was_hidden_and_the_key_that_opens_it(
    project, sandbox, home, monkeypatch
):
    put_files(home, {"sdks/odd/data": ""})
    project.put({".env.test": ""})
    monkeypatch.setenv("STRIPE_KEY", "a secret value")
    hidden, untracked, withheld, missing = outputs(
        project, f"cat {home}/sdks/odd/data", "cat .env.test", ': "${STRIPE_KEY?}"', "cat ./nothing"
    )
    assert f"hides {home}/sdks/odd/data. A person can list it in permissions.readable" in hidden
    assert "not in git" in untracked and "workspace.copy" in untracked
    assert "STRIPE_KEY is withheld" in withheld and "permissions.env" in withheld
    assert "A person" not in missing


def test_a_missing_module_is_traced_to_an_ignored_file_and_not_to_the_network(project):
    project.put({"src/tool/_version.py": ""})
    error = "ModuleNotFoundError: No module named 'tool._version'"
    project.commit({"check": f'printf "\\033[31m{error}\\033[0m"; false'})
    project.configure('verify = "sh check"')
    said = project.fleet("doctor", code=2)
    assert "src/tool/_version.py is in the user's checkout" in said
    assert "Commands have no network" not in said
    assert "[31m" not in said
