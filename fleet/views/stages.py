"""The stages of a card, and how each is shown."""

from enum import StrEnum
from typing import Self


class Tone(StrEnum):
    """What a colour means. Each user interface has its own colour for each."""

    PLAIN = "plain"
    MUTED = "muted"
    BUSY = "busy"
    GOOD = "good"
    NEEDS_YOU = "needs"
    BAD = "bad"


class Lane(StrEnum):
    """A column of the board."""

    BACKLOG = "Backlog"
    READY = "Ready"
    RUNNING = "Running"
    NEEDS_YOU = "Needs you"
    DONE = "Done"


class Stage(StrEnum):
    """A card's status in words for people."""

    mark: str
    tone: Tone
    lane: Lane

    DRAFT = "draft", "~", Tone.NEEDS_YOU, Lane.BACKLOG
    WAITING = "waiting", "◌", Tone.PLAIN, Lane.BACKLOG
    READY = "ready", "○", Tone.PLAIN, Lane.READY
    TO_MERGE = "to merge", "○", Tone.PLAIN, Lane.READY
    RUNNING = "running", "▶", Tone.BUSY, Lane.RUNNING
    PAUSING = "pausing", "▶", Tone.BUSY, Lane.RUNNING
    MERGING = "merging", "»", Tone.BUSY, Lane.RUNNING
    BLOCKED = "blocked", "?", Tone.NEEDS_YOU, Lane.NEEDS_YOU
    PAUSED = "paused", "‖", Tone.NEEDS_YOU, Lane.NEEDS_YOU
    REVIEW = "review", "!", Tone.NEEDS_YOU, Lane.NEEDS_YOU
    TO_REVIEW = "to review", "!", Tone.NEEDS_YOU, Lane.NEEDS_YOU
    FAILED = "failed", "✗", Tone.BAD, Lane.NEEDS_YOU
    LANDED = "landed", "✓", Tone.GOOD, Lane.DONE
    APPROVED = "approved", "+", Tone.GOOD, Lane.DONE
    IN_A_PR = "in a PR", "↗", Tone.GOOD, Lane.DONE
    DELIVERED = "delivered", "●", Tone.GOOD, Lane.DONE
    CANCELLED = "cancelled", "-", Tone.PLAIN, Lane.DONE

    def __new__(cls, words: str, mark: str, tone: Tone, lane: Lane) -> Self:
        stage = str.__new__(cls, words)
        stage._value_, stage.mark, stage.tone, stage.lane = words, mark, tone, lane
        return stage

    @classmethod
    def of(cls, status: str) -> "Stage":
        """The stage for a bare status, such as an event has."""
        return cls.LANDED if status == "done" else cls[status.upper()]
