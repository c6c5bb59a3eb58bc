"""Tells an agent of people's decisions, and of changes to its brief and the project's rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from board.events import Compacted, ConversationStarted, Event, Feedback, FeedbackKind, Input
from board.messages import Message
from board.rule_scope import described
from board.steering import Directive, Kind, News

_CUT = "[Cut: a person has changed this text again since.]"


class Announcement(Feedback, kw_only=True):
    """A remark that is made up whenever there is news, and stored only in the input that has it."""

    news: News

    @classmethod
    def of(cls, news: News) -> Self:
        lines = [*map(_lifted, news.lifted), *map(announced, news.new)]
        return cls(FeedbackKind.REMARK, "\n\n".join(lines), person=True, news=news)

    def note_in(self, event: Input) -> None:
        event.directives += tuple(each.id for each in self.news.new)
        event.lifted += tuple(each.id for each in self.news.lifted)
        versions = (each for each in self.news.new if not each.is_decision)
        event.versions = {f"{each.kind}{each.about}": announced(each) for each in versions}


@dataclass
class Versions:
    """The versions of briefs and rules that a conversation holds. Compaction keeps the latest."""

    _latest: dict[str, str] = field(default_factory=dict)
    _replaced: list[str] = field(default_factory=list)

    def apply(self, event: Event) -> None:
        if isinstance(event, ConversationStarted):
            self._latest.clear()
        if isinstance(event, ConversationStarted | Compacted):
            self._replaced.clear()
        if isinstance(event, Input):
            self._replaced += (self._latest[key] for key in event.versions if key in self._latest)
            self._latest |= event.versions

    def without_replaced(self, messages: Sequence[Message]) -> list[Message]:
        kept = list(messages)
        for text in self._replaced:
            # A later version may hold the same words, so only the first place loses them.
            if (
                at := next((n for n, m in enumerate(kept) if text in m.verbatim), None)
            ) is not None:
                old = kept[at]
                verbatim = old.verbatim.replace(text, "", 1).strip()
                kept[at] = replace(old, text=old.text.replace(text, _CUT, 1), verbatim=verbatim)
        return kept


def heard_after(heard: tuple[str, ...], event: Event) -> tuple[str, ...]:
    if isinstance(event, ConversationStarted):
        return event.directives
    if not isinstance(event, Input):
        return heard
    return tuple(each for each in (*heard, *event.directives) if each not in event.lifted)


def announced(directive: Directive) -> str:
    if directive.is_decision:
        asked = f"\n(That answered an agent, which asked: {directive.about})"
        said = f"A person has decided this, and your work must follow it ({directive.id}):"
        return f"{said}\n{directive.text}{asked if directive.about else ''}"
    what = "the brief that your task is part of"
    if directive.kind is Kind.RULES:
        scope = directive.about
        what = f"the rules for {described(scope)}" if scope else "the project's rules"
    if not directive.text:
        return f"A person has removed {what}."
    return f"A person has changed {what}. This replaces what you read before:\n{directive.text}"


def _lifted(decision: Directive) -> str:
    return f"Decision {decision.id} no longer holds for your task. It was:\n{decision.text}"
