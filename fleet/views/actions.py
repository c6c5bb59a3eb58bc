"""How each action is offered to a person. `board.actions` says when a card's action is open."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import StrEnum
from typing import Generic, TypeVar

from board.actions import Action
from board.cards import Card, State
from fleet.formatting import count, listed
from fleet.views.card import CardView


class BoardAction(StrEnum):
    """An action on the whole board, named as on the command line."""

    RUN = "run"
    RUN_ON_FAILING_BASE = "run --allow-failing-base"
    STOP = "stop"
    DELIVER = "deliver"
    PR = "pr"
    PR_EACH = "pr --each"
    SYNC = "sync"


_Action = TypeVar("_Action", Action, BoardAction)


@dataclass(frozen=True)
class ActionView(Generic[_Action]):
    action: _Action
    key: str
    label: str
    help: str
    _: KW_ONLY
    # Whether this row applies to a card.
    when: Callable[[Card], object] = lambda _: True
    # What a person is asked first. With no question and no field, the action starts at once.
    question: str = ""
    # The label of the box for its text, if it takes any.
    field: str = ""
    # If it takes long: what fleet is doing meanwhile.
    activity: str = ""
    # Whether it may change other cards, which are then listed below the question.
    has_effects: bool = False
    # Whether it has a place in the terminal's footer.
    in_footer: bool = False


# These are refused once the card is no longer as the person saw it.
DECISIONS = (Action.APPROVE, Action.REJECT, Action.ANSWER, Action.UNDO, Action.DELIVER)
# Their buttons stand out.
PRIMARY = (Action.APPROVE, Action.ANSWER, Action.RESUME, Action.RETRY)
# The board's MCP server offers only these. The others decide on work, speak in a person's name,
# or could drop a card's checks.
FOR_AGENTS = (Action.ASK, Action.PAUSE, Action.RESUME, Action.RETRY, Action.CANCEL)
# Those that take several cards at once, each with its verb.
FOR_MANY = {
    Action.APPROVE: "Approve",
    Action.REJECT: "Send back",
    Action.SAY: "Steer",
    Action.RETRY: "Retry",
    Action.CANCEL: "Cancel",
    Action.REMOVE: "Remove",
    Action.UNDO: "Undo",
    Action.DELIVER: "Deliver",
}


def _is_draft(card: Card) -> bool:
    return card.state is State.DRAFT


def _is_stacked(card: Card) -> bool:
    return card.is_stacked


_REBUILDING = "checking the stack without {id}"
_APPROVE = ActionView(
    Action.APPROVE,
    "y",
    "Approve",
    "Approve the draft or the work",
    question="{id}: {title}\n\n{reason}\n\n{flags}",
    in_footer=True,
)
_REJECT = ActionView(
    Action.REJECT,
    "b",
    "Send back",
    "Send back, with any comments",
    field="What should change?",
    in_footer=True,
)
_UNDO = ActionView(
    Action.UNDO,
    "u",
    "Undo",
    "Undo a landed or delivered card",
    question="Undo {id}? It leaves the stack, and is cancelled. A retry brings it back.",
    activity=_REBUILDING,
    has_effects=True,
)
_REMOVE = ActionView(
    Action.REMOVE,
    "d",
    "Remove",
    "Remove the card",
    question="Remove {id} from the board? Only its commits stay, in git.",
)

# A card gets the first row of each action that fits it. The last row fits every card.
CARD_ACTIONS: tuple[ActionView[Action], ...] = (
    replace(_APPROVE, when=lambda card: card.need, label="Allow", help="Allow the agent's request"),
    replace(_APPROVE, when=_is_draft, question=""),
    _APPROVE,
    replace(
        _REJECT,
        when=lambda card: card.need,
        label="Refuse",
        help="Refuse the agent's request",
        question="{reason}",
        field="Why, or what to do instead",
    ),
    replace(
        _REJECT,
        when=_is_draft,
        label="Discard",
        help="Discard the draft",
        question="Discard the draft {id}?",
        field="",
    ),
    replace(_REJECT, when=_is_stacked, activity=_REBUILDING, has_effects=True),
    _REJECT,
    ActionView(
        Action.ANSWER,
        "m",
        "Answer",
        "Answer the agent's question",
        question="{reason}",
        field="Your answer",
        in_footer=True,
    ),
    ActionView(
        Action.SAY,
        "m",
        "Steer",
        "Steer the agent, and send it any comments",
        question="The agent gets this with its next tool result.",
        field="Your message",
        in_footer=True,
    ),
    ActionView(
        Action.ASK,
        "i",
        "Ask",
        "Ask a card's agent a question, which changes nothing",
        question="The agent answers from its conversation so far. Its work does not change.",
        field="Your question",
        activity="asking {id}",
    ),
    ActionView(Action.PAUSE, "p", "Pause", "Pause a card, once its agent's turn has ended"),
    ActionView(Action.RESUME, "p", "Resume", "Let a paused card go on", in_footer=True),
    ActionView(Action.EDIT, "e", "Edit", "Edit the card"),
    ActionView(
        Action.RETRY, "R", "Retry", "Queue a failed or cancelled card again", in_footer=True
    ),
    ActionView(
        Action.CANCEL,
        "x",
        "Cancel card",
        "Cancel a card, and keep its work",
        question="Cancel {id}? Its agent stops. Its work is kept, and a retry queues it again.",
    ),
    replace(
        _REMOVE,
        when=_is_stacked,
        question=f"{_REMOVE.question}\nIt will not be delivered.",
        activity=_REBUILDING,
        has_effects=True,
    ),
    _REMOVE,
    replace(
        _UNDO,
        when=lambda card: card.landing.delivered,
        question="{id} is delivered to {base}. Add a card that reverts it?",
        activity="undoing {id}",
    ),
    _UNDO,
    ActionView(
        Action.DELIVER,
        "D",
        "Deliver",
        "Deliver the card, with those that it depends on",
        question="Deliver {id} to {base}?",
        activity="delivering",
        has_effects=True,
    ),
)
FOR_ANY_CARD = {each.action: each for each in CARD_ACTIONS}

BOARD_ACTIONS: tuple[ActionView[BoardAction], ...] = (
    ActionView(BoardAction.RUN, "r", "Run", "Start the run", in_footer=True),
    ActionView(BoardAction.RUN_ON_FAILING_BASE, "F", "Run", "Run on a failing base"),
    ActionView(
        BoardAction.STOP,
        "s",
        "Stop",
        "Stop the run",
        question="Stop the run? Running cards keep their work, and continue in the next run.",
        activity="stopping the run",
        in_footer=True,
    ),
    ActionView(
        BoardAction.DELIVER,
        "L",
        "Deliver",
        "Deliver all the cards that may go",
        question="Deliver {going}?",
        activity="delivering",
        in_footer=True,
    ),
    ActionView(
        BoardAction.PR,
        "P",
        "Push",
        "Open one pull request",
        question="Push the cards that may go, and open one pull request?",
        activity="pushing",
    ),
    ActionView(
        BoardAction.PR_EACH,
        "E",
        "Push",
        "Open a pull request for each card",
        question="Push each landed card, and open a pull request for it?",
        activity="pushing",
    ),
    ActionView(BoardAction.SYNC, "S", "Sync", "Sync with the forge", activity="syncing"),
)


def offered(view: CardView) -> dict[Action, ActionView[Action]]:
    """The row for each action that is open to the card."""
    rows: dict[Action, ActionView[Action]] = {}
    open_actions = view.actions
    for row in CARD_ACTIONS:
        if row.action in open_actions and row.when(view.card):
            rows.setdefault(row.action, row)
    return rows


def question(row: ActionView[Action], view: CardView, comments: int, *, is_shown: bool) -> str:
    """The row's question, filled in for this card.

    `comments` counts the unsent comments. `is_shown` says that the card's work is on the screen.
    """
    card, unsent = view.card, count(comments, "comment")
    text = row.question.format(
        id=card.id,
        title=card.spec.title,
        base=view.base,
        reason=view.reason_beside_flags or "",
        flags="\n".join(f"Flagged: {flag}" for flag in card.branch.flags),
    )
    if row.action is Action.APPROVE:
        text = "" if is_shown else text
        text += f"\n\nThis does not send your {unsent}." if comments else ""
    elif comments and row.action is view.comment_action:
        text += f"\n\nThis sends your {unsent}, so a note is optional."
    return "\n\n".join(filter(None, text.split("\n\n")))


def question_on_many(action: Action, views: Sequence[CardView]) -> str:
    """What a person is asked before an action on these cards, with all that it would decide."""
    ids = listed([view.id for view in views])
    lines = [f"{FOR_MANY[action]} {count(len(views), 'card')}: {ids}?"]
    for view in views if action in DECISIONS else ():
        if view.card.need or (action is Action.APPROVE and view.card.state is State.REVIEW):
            lines.append(f"{view.id}: {view.reason}")
        if action is Action.APPROVE:
            lines += [f"{view.id} is flagged: {flag}" for flag in view.card.branch.flags]
        elif view.card.landing.delivered and action is Action.UNDO:
            lines.append(f"{view.id} is delivered, so a new card reverts it.")
    return "\n".join(lines)


def offered_on_board(
    cards: Mapping[str, CardView], *, is_running: bool
) -> dict[BoardAction, ActionView[BoardAction]]:
    """The row for each action that is open on the board, with its question filled in."""
    going = [view for view in cards.values() if view.may_go]
    has_work = bool(going) or any(view.card.is_stacked for view in cards.values())
    is_open = {
        **dict.fromkeys((BoardAction.RUN, BoardAction.RUN_ON_FAILING_BASE), not is_running),
        BoardAction.STOP: is_running,
        **dict.fromkeys((BoardAction.DELIVER, BoardAction.PR, BoardAction.PR_EACH), has_work),
    }
    bases = listed(sorted({view.base for view in going}))
    what = f"{count(len(going), 'card')} to {bases}" if going else "the cards that may go"
    return {
        row.action: replace(row, question=row.question.format(going=what))
        for row in BOARD_ACTIONS
        if is_open.get(row.action, True)
    }
