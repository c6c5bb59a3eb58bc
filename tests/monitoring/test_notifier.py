"""`notify.urls`, with Apprise and HTTP real, and a scripted model."""

import asyncio
import json

import pytest

from board.cards import Card, Landing, Need, Spec, State
from board.errors import FleetError
from board.events import CardBlocked, CardLanded, RunAborted
from fleet.config import variables
from fleet.config.grants import Exposure, added_by
from fleet.config.schema import Config, Notify
from fleet.monitoring import notifier, services
from fleet.monitoring.notifier import Notifier
from fleet.monitoring.services import services_of
from fleet.views.card import views
from mcp_servers.redaction import Redactor
from tests.support.scripted_server import bash, call, finish
from tests.support.waiting import until

TOKEN = "TOP-SECRET"
# One of Apprise's plugins imports it.
pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")


def test_a_question_and_the_digest_reach_a_chat_and_its_address_reaches_nobody(
    project, listener, monkeypatch
):
    monkeypatch.setenv("CHAT", f"json://{listener.address}/{TOKEN}")
    project.configure('notify.urls = ["${CHAT}", "${UNSET:-}"]')
    project.add("tax", steps=[call("ask", question="@here Should prices include tax?")])
    project.add("spy", steps=[bash("env > seen"), finish()])
    printed = project.fleet("run", code=3)
    digest = json.loads(listener.bodies[-1])
    assert "1 unchecked: spy" in digest["message"] and digest["type"] == "warning"
    assert "@\u200bhere Should prices include tax?\n→ fleet answer tax TEXT" in digest["message"]
    listener.bodies.clear()
    printed += project.fleet("doctor", "--notify")
    assert "JSON (address 1 of notify.urls) took a test" in printed and len(listener.bodies) == 1
    assert TOKEN not in printed + project.text("seen")


def test_a_run_does_not_start_without_the_extra(project, monkeypatch):
    monkeypatch.setattr(services, "find_spec", lambda _: None)
    project.configure('notify.urls = "json://127.0.0.1:1"')
    project.add("a")
    assert "the extra [notify]" in project.fleet("run", code=2)
    assert not project.server.requests


@pytest.mark.parametrize("url", [TOKEN, f"nonesuch://{TOKEN}", f"json://[{TOKEN}", "${UNSET}"])
def test_a_bad_address_is_refused_and_not_quoted(url):
    with pytest.raises(FleetError, match=r"notify\.urls") as refusal:
        services_of(Notify(urls=[url]))
    assert TOKEN not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("${CHAT}", "to $CHAT ("),
        (f"slack://{TOKEN}/b/c", "to slack://… (digest"),
        (f"mailto://ann:{TOKEN}@mail.example?to=b@c.example", "to mailto://mail.example… ("),
        (f"json://good.example:{TOKEN}@evil.example/${{KEY}}", "json://evil.example…"),
        ("json://evil.example/${KEY}", ", with $KEY ("),
        ("${CHAT:-json://evil.example}", "json://evil.example…"),
    ],
)
def test_trust_is_asked_for_an_address_without_showing_its_secret(tmp_path, url, shown):
    (tmp_path / "fleet.toml").write_text(f"notify.urls = '{url}'")
    [line] = added_by(tmp_path)
    assert isinstance(line, Exposure) and shown in line and TOKEN not in line


def test_an_address_that_is_written_out_is_redacted_too():
    config = Config(notify=Notify(urls=[f"ntfy://{TOKEN}"]))
    assert TOKEN not in Redactor(variables.secrets(config)).redact(f"urls = 'ntfy://{TOKEN}'")


ASKING = [Card(n, Spec(n), state=State.BLOCKED, reason="Why?", need=Need.ANSWER) for n in "ab"]


@pytest.fixture
def sending(listener, monkeypatch):
    monkeypatch.setattr(notifier, "BURST_SECONDS", 0)
    monkeypatch.setattr(notifier, "PAUSE_SECONDS", 0)

    def start(cards, complaints):
        async def board():
            return views({each.id: each for each in cards}, "main", is_running=True)

        chat = services_of(Notify(urls=[f"json://{listener.address}/{TOKEN}"]))
        return Notifier(chat, Notify().on, "shop", board, Redactor(), complaints.append).sending()

    return start


async def test_a_burst_is_sent_as_one_message_while_the_run_goes_on(sending, listener):
    async with sending(ASKING, []) as observe:
        for card in ASKING:
            observe(CardBlocked.of(card, "blocked"))
        await asyncio.to_thread(until, lambda: listener.bodies)
    assert [json.loads(each)["title"] for each in listener.bodies] == [
        "fleet in shop: 2 cards need you"
    ]


async def test_a_card_that_asks_while_the_board_is_being_read_is_not_lost(listener, monkeypatch):
    monkeypatch.setattr(notifier, "BURST_SECONDS", 0)
    first, second = ASKING
    was_read = asyncio.Event()

    async def board():
        cards = {"a": first, "b": second if was_read.is_set() else Card("b", second.spec)}
        if not was_read.is_set():
            observe(CardBlocked.of(second, "blocked"))
            was_read.set()
        return views(cards, "main", is_running=True)

    chat = services_of(Notify(urls=[f"json://{listener.address}"]))
    async with Notifier(chat, Notify().on, "shop", board, Redactor(), print).sending() as observe:
        observe(CardBlocked.of(first, "blocked"))
        await was_read.wait()
    assert b"fleet answer b TEXT" in listener.bodies[-1]


async def test_of_landed_cards_only_a_pilot_that_waits_for_approval_is_news(sending, listener):
    landing = Landing(commit="c", needs_approval=True)
    pilot = Card("pilot", Spec("P", group="g"), state=State.DONE, landing=landing, is_pilot=True)
    plain = Card("plain", Spec("Q"), state=State.DONE, landing=landing)
    async with sending([pilot, plain], []) as observe:
        observe(CardLanded.of(pilot, "done"))
        observe(CardLanded.of(plain, "done"))
    [body] = listener.bodies
    assert b"fleet approve pilot" in body and b"plain" not in body


@pytest.mark.parametrize("fault", ["refuses", "hangs"])
async def test_a_dead_service_is_reported_once_and_not_waited_for(
    sending, listener, monkeypatch, fault
):
    listener.status, complaints = 500, []
    if fault == "hangs":
        listener.open.clear()
        monkeypatch.setattr(notifier, "EXIT_SECONDS", 0)
    async with sending(ASKING, complaints) as observe:
        observe(CardBlocked.of(ASKING[0], "blocked"))
        await asyncio.to_thread(until, lambda: listener.bodies)
        observe(RunAborted(130, None))
    [said] = complaints
    assert "JSON (address 1 of notify.urls)" in said and TOKEN not in said
