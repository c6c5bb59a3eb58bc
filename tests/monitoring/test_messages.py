"""What a notification says."""

from dataclasses import replace

import pytest

from board.cards import Card, Landing, Need, Spec, State
from board.events import CardBlocked, CardFailed, RunAborted, RunCompleted
from board.usage import Usage
from fleet.monitoring.messages import MAX_CHARS, Writer, without_mentions
from fleet.views.card import views
from mcp_servers.redaction import Redactor

SECRET = "json://chat.example/TOP-SECRET"


def card(card_id, state, reason=None, group=None, **more):
    return Card(card_id, Spec(card_id, group=group), state=state, reason=reason, **more)


def asking(card_id, question):
    return card(card_id, State.BLOCKED, question, need=Need.ANSWER)


def landed(card_id, checked=True, group=None):
    return card(card_id, State.DONE, group=group, landing=Landing(commit="c", checked=checked))


def writer(*cards):
    found = views({each.id: each for each in cards}, "main", is_running=True)
    return Writer("shop", found, Redactor({"CHAT": SECRET}))


def news(*cards):
    kinds = {State.BLOCKED: CardBlocked, State.FAILED: CardFailed}
    return writer(*cards).news([kinds[each.state].of(each, each.state) for each in cards])


def test_a_burst_is_one_message_with_questions_first_and_a_command_for_each():
    message = news(card("bad", State.FAILED, "it gave up"), asking("tax", "With\ntax?"))
    assert message.title == "fleet in shop: 2 cards need you"
    assert message.body == (
        "tax: blocked: With tax?\n→ fleet answer tax TEXT\n\n"
        "bad: failed: it gave up\n→ fleet log bad, then fleet retry bad"
    )


def test_a_question_that_has_been_answered_is_not_sent():
    asked = asking("tax", "With tax?")
    answered = replace(asked, state=State.RUNNING, need=None)
    assert writer(answered).news([CardBlocked.of(asked, "blocked")]) is None


def test_a_group_is_one_line_and_its_first_cards():
    body = news(*(card(f"f{n}", State.FAILED, "no", "rename") for n in range(300))).body
    assert body.startswith("Group rename: 300 failed\n→ fleet list --group rename\n\nf0: failed")
    assert "f2" not in body


def test_a_long_burst_fits_a_chat_and_counts_the_rest():
    body = news(*(asking(f"q{n}", "Why? " * 500) for n in range(50))).body
    assert len(body) < MAX_CHARS + 50 and body.endswith("And 47 more: fleet status")


def test_the_digest_is_by_grade_with_the_worst_first():
    cards = [landed("a"), landed("b", checked=False), landed("c"), asking("tax", "With tax?")]
    cards += [landed(f"g{n}", group="rename") for n in range(30)]
    ids = [each.id for each in cards]
    end = RunCompleted(3, [each for each in ids if each != "tax"], [], ["tax"], Usage())
    message = writer(*cards, landed("earlier")).digest(end, ids)
    assert message.title == "fleet in shop: finished"
    assert message.body == (
        "33 cards landed, 1 left.\n1 unchecked: b\n2 passed: a, c\n"
        "Next: fleet diff, then fleet deliver\n\n"
        "tax: blocked: With tax?\n→ fleet answer tax TEXT\n\n"
        "Group rename: 30/30 landed; 30 passed"
    )


def test_the_digest_of_a_broken_run_gives_its_error_without_secrets():
    message = writer().digest(RunAborted(2, f"{'x' * 380} {SECRET}"), ())
    assert message.title.endswith("stopped by an error") and message.needs_person
    assert message.body.endswith("x [REDACTED:CHAT]")


@pytest.mark.parametrize(
    ("mention", "trigger"),
    [
        ("@everyone", "@e"),  # Discord, and likewise Mattermost, Matrix and Telegram
        ("<@&123>", "@&"),
        ("<!channel>", "<!"),  # Slack
        ("<!subteam^S1>", "<!"),
        ("<@U1>", "<@"),
        ("&lt;!here&gt;", "&lt;"),
        ("&#64;all", "&#"),
        ("@**all**", "@*"),  # Zulip
        ("<users/all>", "<u"),  # Google Chat
        ('<at user_id="all">', "<a"),  # Lark and Teams
        ("[Ann](tg://user?id=1)", "]("),  # Telegram
    ],
)
def test_a_mention_reads_the_same_and_pings_nobody(mention, trigger):
    body = news(asking("a", f"Hey {mention}")).body
    assert trigger not in body and mention in body.replace("\u200b", "")


def test_ordinary_text_is_left_alone():
    assert without_mentions("a < b && c[0] @ d") == "a < b && c[0] @ d"
