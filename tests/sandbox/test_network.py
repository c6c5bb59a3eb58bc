"""`network` as a list of hosts. No name is looked up, and every connection stays on loopback."""

import json
import shutil
import socket
from ipaddress import ip_address

import pytest

from mcp_servers.sandbox.hosts import AllowedHosts
from tests.sandbox.commands import outputs
from tests.support.registry import Registry
from tests.support.scripted_server import bash, finish, write

needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
NPMRC = "registry=http://packages.test\nupdate-notifier=false\naudit=false\nfund=false\n"


@pytest.fixture
def registry(monkeypatch):
    """It stands in for the user's own proxy, behind which public names do not resolve."""

    def look_up(host, *rest, real=socket.getaddrinfo, **options):
        if str(host).endswith(".test") and host != "inside.test":
            raise socket.gaierror("no such name")
        return real("127.0.0.1", *rest, **options)

    with Registry("left-pad") as server:
        monkeypatch.setattr(socket, "getaddrinfo", look_up)
        monkeypatch.setenv("http_proxy", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def get(url):
    return f"python3 -c 'import urllib.request as u; print(u.urlopen(\"{url}\").read())'"


def test_only_listed_hosts_are_reached_and_a_refusal_says_why(project, sandbox, registry):
    project.configure('permissions.network = ["packages.test", "inside.test"]')
    port = registry.server_port
    listed, other, odd_port, inside, direct = outputs(
        project,
        get("http://packages.test/left-pad"),
        get("http://other.test/left-pad"),
        get("http://packages.test:81/left-pad"),
        get("http://inside.test/left-pad"),
        f"exec 3<>/dev/tcp/127.0.0.1/{port}",
    )
    assert "dist-tags" in listed and registry.tunnels == ["packages.test:80"]
    assert "other.test:80 is not in permissions.network, which lists packages.test" in other
    assert "packages.test:81 is not in" in odd_port and "on this machine or a private" in inside
    assert f"Port {port} is closed here. A person can list it in permissions.ports" in direct


def test_a_listed_host_is_reached_directly_where_the_user_has_no_proxy(
    project, registry, monkeypatch
):
    monkeypatch.delenv("http_proxy")
    monkeypatch.setattr(AllowedHosts, "admits", lambda *_: True)  # loopback stands in for it
    host = f"inside.test:{registry.server_port}"
    project.configure(f'permissions.network = "{host}"')
    assert "dist-tags" in outputs(project, get(f"http://{host}/left-pad"))[0]


@pytest.mark.parametrize(
    ("address", "admitted"),
    [
        *(("93.184.216.34", True), ("2606:2800:220:1::1", True), ("10.0.0.7", True)),
        *(("10.0.0.8", False), ("192.168.1.1", False), ("100.64.0.1", False), ("fd00::1", False)),
        *(("127.0.0.1", False), ("0.0.0.0", False), ("169.254.0.1", False), ("::1", False)),
        *(("::ffff:127.0.0.1", False), ("64:ff9b::a00:8", False), ("93.184.216.35", False)),
    ],
)
def test_where_a_listed_name_may_lead(address, admitted):
    own = {ip_address("93.184.216.35")}
    assert AllowedHosts(["10.0.0.7"]).admits(ip_address(address), 443, own) == admitted


def test_a_wildcard_covers_subdomains_alone():
    hosts = AllowedHosts(["*.example.org"])
    names = ("a.example.org", "a.b.example.org", "example.org", "badexample.org", "a.example.org.x")
    assert [hosts.has(name, 443) for name in names] == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("value", "fix"),
    [
        ('["https://pypi.org/simple"]', "no https:// and no path"),
        ('["localhost:4873"]', "use permissions.ports"),
        ('["*"]', "is not a host"),
        ("1", "true, false or a list of hosts"),
    ],
)
def test_a_bad_entry_names_the_fix(project, value, fix):
    project.configure(f"permissions.network = {value}")
    project.add("a")
    assert fix in project.fleet("run", code=2)


@needs_npm
def test_a_card_adds_a_package_with_no_stop_for_a_person(project, sandbox, registry):
    project.commit({"package.json": "{}", ".npmrc": NPMRC, ".gitignore": "node_modules\n"})
    project.commit({"package-lock.json": "{}"})
    project.configure('setup = "npm install"\npermissions.network = ["packages.test"]')
    use = "node -p \"require('left-pad')\""
    *_, used = outputs(project, "npm install left-pad", use, options=("--verify", use))
    assert used.startswith("from left-pad")
    assert project.card("a")["files"] == ["done", "package-lock.json", "package.json"]


@needs_npm
@pytest.mark.bubblewrap
def test_with_no_network_an_install_fails_at_once_and_says_what_to_do(project):
    project.commit({"package.json": "{}", ".npmrc": NPMRC})
    (said,) = outputs(project, bash("npm install left-pad", timeout=45))
    assert "exit code" in said and "edit the project's manifest" in said


def test_a_request_to_run_setup_names_the_packages(project):
    old = {"dependencies": {"kept": "1"}}
    new = {"dependencies": {"kept": "1", "date-fns": "^3"}, "devDependencies": {"x": "git://h/x"}}
    project.commit({"package.json": json.dumps(old), "pyproject.toml": ""})
    project.configure('setup = "true"')
    python = '[project]\ndependencies = ["rich>=14"]\n[dependency-groups]\ndev = ["ruff"]'
    steps = [write("package.json", json.dumps(new)) + write("pyproject.toml", python), finish()]
    project.add("a", steps=steps)
    said = project.fleet("run", code=3)
    assert "adds date-fns ^3, rich>=14, ruff, x git://h/x. Install" in said
