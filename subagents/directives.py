"""Tells an agent of people's decisions, and of changes to its brief and the project's rules."""

from typing import Self

from board.events import ConversationStarted, Event, Feedback, FeedbackKind, Input
from board.steering import Directive, Kind, News


class Announcement(Feedback, kw_only=True):
    """A remark that is made up whenever there is news, and stored only in the input that has it."""

    news: News

    @classmethod
    def of(cls, news: News) -> Self:
        lines = [*map(_lifted, news.lifted), *map(_new, news.new)]
        return cls(FeedbackKind.REMARK, "\n\n".join(lines), person=True, news=news)

    def note_in(self, event: Input) -> None:
        event.directives += tuple(each.id for each in self.news.new)
        event.lifted += tuple(each.id for each in self.news.lifted)


def heard_after(heard: tuple[str, ...], event: Event) -> tuple[str, ...]:
    if isinstance(event, ConversationStarted):
        return event.directives
    if not isinstance(event, Input):
        return heard
    return tuple(each for each in (*heard, *event.directives) if each not in event.lifted)


def _new(directive: Directive) -> str:
    if directive.is_decision:
        asked = f"\n(That answered an agent, which asked: {directive.about})"
        said = f"A person has decided this, and your work must follow it ({directive.id}):"
        return f"{said}\n{directive.text}{asked if directive.about else ''}"
    what = "the brief that your task is part of"
    if directive.kind is Kind.RULES:
        folder = directive.about
        what = f"the rules for files under {folder}/" if folder else "the project's rules"
    if not directive.text:
        return f"A person has removed {what}."
    return f"A person has changed {what}. This replaces what you read before:\n{directive.text}"


def _lifted(decision: Directive) -> str:
    return f"Decision {decision.id} no longer holds for your task. It was:\n{decision.text}"
