"""Fleet's messages advise commands. On the page they name the button or the screen instead."""

import re

from board.cards import State
from board.errors import FleetError
from fleet.views import CardView

_BUTTONS = {
    "answer": "Answer",
    "approve": "Approve",
    "cancel": "Cancel card",
    "deliver": "Deliver",
    "edit": "Edit",
    "reject": "Send back",
    "resume": "Resume",
    "retry": "Retry",
    "say": "Steer",
    "stop": "Stop",
    "undo": "Undo",
}
# These are the same whichever cards the command names.
_PLACES = {
    "add": "“Add”",
    "decisions": "the Decisions screen",
    "diff": "the card's changes",
    "list": "the board",
    "log": "the card's conversation",
    "run": "“Run”",
    "show": "the card's page",
    "sync": "“Sync with the forge”",
}
_COMMAND = re.compile(r"(?P<verb>\b[Rr]un )?`fleet (?P<name>\w+)(?P<rest>[^`]*)`")
# An option that no button has leaves its command as it is.
_ARGUMENTS = re.compile(
    r"(?P<ids>( [^\s-]\S*?)*?)( ID)?( -m)?( TEXT)?( --after …| --group( \S+)?)?"
)


def with_buttons(text: str) -> str:
    """Only for fleet's own words: a command that an agent or a person wrote must stay as it is."""
    return _COMMAND.sub(_reworded, text)


def explained(error: Exception) -> str:
    if isinstance(error, FleetError) and error.fix:
        return f"{error.cause}\n{with_buttons(error.fix)}"
    return str(error)


def reason_of(view: CardView, reason: str | None) -> str:
    """The reason of a card that asks, has failed or is held may quote its agent or its checks."""
    is_own = view.is_stalled or view.card.state in (State.QUEUED, State.MERGING, State.CANCELLED)
    return with_buttons(reason or "") if is_own else reason or ""


def _reworded(command: re.Match[str]) -> str:
    name, arguments = command["name"], _ARGUMENTS.fullmatch(command["rest"])
    if name == "run" and command["rest"] == " --allow-failing-base":
        words = "“Run on a failing base”"
    elif arguments and name in _BUTTONS:
        ids = ", ".join(arguments["ids"].split())
        words = f"“{_BUTTONS[name]}”{ids and f' on {ids}'}"
    elif arguments and name in _PLACES:
        words = _PLACES[name]
    else:
        return command[0]
    words = f"use {words}" if command["verb"] else words
    starts_sentence = re.search(r"(^|[.\n] ?)\Z", command.string[: command.start()])
    return words[0].upper() + words[1:] if starts_sentence else words
