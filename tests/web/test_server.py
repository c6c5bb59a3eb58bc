"""`fleet web` over HTTP: who is let in, and what bad requests get."""

import json
import signal
import socket

import httpx
import pytest

from tests.support.project import Scratch

BOARD = "/api/b/my-project"
CARD = {"fields": {"title": "Planted"}}


def first_message(client, path):
    with client.stream("GET", path) as response:
        return json.loads(next(response.iter_lines()).removeprefix("data: "))


@pytest.mark.smoke
def test_only_the_token_opens_a_board(project, serve):
    site = serve()
    assert site.origin.startswith("http://127.0.0.1:")
    links = ("/?token=wrong", "/?token=%C3%A9", "/?token=", f"/?token=a&token={site.token}")
    for path in ("/api/live", f"{BOARD}/outputs/a", f"/api/live?token={site.token}", *links):
        assert httpx.get(site.origin + path).status_code == 401
    added = httpx.post(f"{site.origin}{BOARD}/add", json=CARD, headers={"Origin": site.origin})
    assert (added.status_code, project.statuses()) == (401, {})

    login = httpx.get(site.login)
    assert (login.status_code, "set-cookie" in login.headers) == (200, False)
    policy = login.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_another_site_cannot_use_the_owners_browser(project, serve):
    site = serve("--allow-host", "Box.example")
    with site.owner() as owner:
        for origin in ("http://other.example", "http://127.0.0.1:1", "null", ""):
            sent = owner.post(f"{BOARD}/add", json=CARD, headers={"Origin": origin})
            assert sent.status_code == 403
        assert owner.get("/api/live", headers={"Origin": "null"}).status_code == 403
        assert owner.get(f"{BOARD}/add").status_code == 405
        del owner.headers["Origin"]
        rebound = owner.get("/", headers={"Host": "other.example"})
        assert (rebound.status_code, "--allow-host" in rebound.text) == (421, True)
        assert owner.get("/", headers={"Host": "box.example:443"}).status_code == 200
    assert project.statuses() == {}


def test_a_bad_request_is_refused_with_a_reason_and_changes_nothing(project, serve):
    project.add("one")
    refusals = [
        ("add", b"{", 400, "JSON"),
        ("add", b"\xff", 400, "JSON"),
        ("add", b'{"fields": {"body": ' + b"[" * 100_000, 400, "JSON"),
        ("add", b'{"fields": {"title": 3}}', 400, "Title cannot hold that"),
        ("add", b'{"fields": {"title": " "}}', 400, "title"),
        ("add", b'{"fields": {"title": "a", "after": ["absent"]}}', 400, "absent"),
        ("add", b" " * 5_000_001, 413, "5 MB"),
        ("attachments?name=a.png", b" " * 20_000_001, 413, "20 MB"),
        ("cards/absent/cancel", b"{}", 400, "absent"),
        ("many/cancel", b'{"cards": {"one": "", "absent": ""}}', 409, "no longer"),
        ("many/remove", b'{"cards": {"one": "old"}}', 409, "has changed"),
        ("decisions/add", b"{}", 400, "empty"),
        ("cards/one/open", b"{}", 404, "action"),
        ("cards/one/resume", b"{}", 409, "The card's page says"),
    ]
    with serve().owner() as owner:
        for path, body, status, reason in refusals:
            response = owner.post(f"{BOARD}/{path}", content=body)
            assert (response.status_code, reason in response.text) == (status, True), response.text
        for path in ("outputs/..%2Fboard.db", "outputs/%2E%2E", "outputs/absent"):
            assert owner.get(f"{BOARD}/{path}").status_code == 404
    assert project.statuses() == {"one": "ready"}


def test_text_that_is_sent_again_after_a_restart_is_acted_on_once(project, serve):
    def add(owner, title):
        order, key = {"fields": {"title": title}}, {"Idempotency-Key": "1"}
        return owner.post(f"{BOARD}/add", json=order, headers=key)

    first = serve()
    with first.owner() as owner:
        assert add(owner, " ").status_code == 400
        reply = add(owner, "One").json()
    first.process.kill()
    with serve().owner() as owner:
        assert add(owner, "One").json() == reply
        assert "Your earlier try went through" in add(owner, "Two").text
    assert project.statuses() == {"one": "ready"}


def test_an_attached_page_is_served_as_text(serve):
    with serve().owner() as owner:
        saved = owner.post(f"{BOARD}/attachments?name=a.html", content=b"<script>1</script>")
        served = owner.get(f"{BOARD}/outputs/{saved.json()['path']}")
    assert served.text == "<script>1</script>"
    assert served.headers["content-type"].startswith("text/plain")


@pytest.mark.smoke
def test_an_approval_is_only_for_the_work_that_was_seen(busy, serve):
    with serve().owner() as owner:
        seen = {"version": owner.get(f"{BOARD}/cards/parse/diff").json()["version"]}
        busy.fleet("reject", "parse", "-m", "Mend it")
        busy.fleet("run", "parse", code=3)
        assert owner.post(f"{BOARD}/cards/parse/approve", json=seen).status_code == 409
    assert busy.card("parse")["status"] == "review"


def test_undoing_a_delivered_card_offers_the_run_that_reverts_it(busy, serve):
    busy.fleet("deliver", "config")
    with serve().owner() as owner:
        seen = {"version": owner.get(f"{BOARD}/cards/config/diff").json()["version"]}
        assert owner.post(f"{BOARD}/cards/config/undo", json=seen).json()["offersRun"]


def test_it_serves_several_repositories_of_one_name(project, serve, tmp_path):
    other = Scratch(tmp_path / "other" / project.root.name, project.server).create()
    other.add("theirs")
    names = []
    for order in ((".", str(other.root), "."), (str(other.root), ".")):
        with serve(*order).owner() as owner:
            boards = first_message(owner, "/api/live")
        names.append({each["state"]["path"]: name for name, each in boards.items()})
        theirs = boards[names[0][str(other.root)]]
        assert (theirs["state"]["label"], theirs["cards"][0]["id"]) == (
            "other/my prójéct",
            "theirs",
        )
    assert names[0] == names[1] and len(set(names[0].values())) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_while_a_page_listens(serve, number):
    site = serve()
    with site.owner() as owner, owner.stream("GET", "/api/live") as response:
        lines = response.iter_lines()
        next(lines)
        site.process.send_signal(number)
        assert "Traceback" not in site.process.communicate()[0]
        assert not any(lines)


def test_a_taken_port_and_a_weak_token_are_refused(project, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in project.fleet("web", "--port", str(taken.getsockname()[1]), code=2)
    monkeypatch.setenv("FLEET_WEB_TOKEN", "1234")
    assert "16 to 200" in project.fleet("web", code=2)
