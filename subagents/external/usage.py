"""Reads the tokens and the cost that an ACP agent reports. No I/O."""

from dataclasses import astuple, dataclass, field
from typing import Any

from acp import schema

from board.usage import Spent, Usage
from subagents.reported_usage import amount, checked_usage

# Asked this way, Goose reports each request. Its response to a prompt counts only the last one.
CAPABILITIES = schema.ClientCapabilities(field_meta={"goose": {"customNotifications": True}})


def in_notification(message: dict[str, Any]) -> Spent | Usage | None:
    """The whole session's totals as `Spent`, or one request's tokens as `Usage`."""
    match message.get("params"):
        case {"update": {"sessionUpdate": "usage_update", "cost": {"amount": cost}}}:
            return Spent(cost=amount(cost))
        case {"update": {"sessionUpdate": "message_usage", "usage": dict(given)}}:  # Goose
            return _tokens(given, "inputTokens", "cacheReadTokens", "outputTokens")
        case {"status": {"usage": {"cumulative": dict(given)}}}:  # Reasonix
            tokens = _tokens(given, "promptTokens", "cacheHitTokens", "completionTokens")
            return Spent(tokens, amount(given.get("estimatedCost")))
        case {"_meta": {"field_meta": {"openhands.dev/metrics": dict(given)}}}:
            tokens = _tokens(given, "input_tokens", "cache_read_tokens", "output_tokens")
            return Spent(tokens, amount(given.get("cost")) or None)  # zero if it knows no price
    return None


def _tokens(given: dict[str, Any], *keys: str) -> Usage:
    return checked_usage(*map(given.get, keys))


@dataclass
class Tally:
    """Turns a session's reports into what each reply has added."""

    # The session's last totals. They can fall: after a load, some agents count from zero again.
    usage: Usage = field(default_factory=Usage)
    cost: float = 0
    _new: Spent = field(default_factory=Spent)
    _has_counted_tokens: bool = False

    def note(self, report: Spent | Usage) -> None:
        new = Spent(report) if isinstance(report, Usage) else self._growth(report)
        self._has_counted_tokens |= new.usage.total is not None
        self._new += new

    def take_new(self, of_turn: schema.Usage | None) -> Spent:
        """The figure for a whole turn counts only if the agent gives no finer ones."""
        new, self._new = self._new, Spent()
        return new if self._has_counted_tokens else Spent(_turn_tokens(of_turn), new.cost)

    def _growth(self, totals: Spent) -> Spent:
        usage, cost = totals.usage, totals.cost
        if usage.total is not None:
            more = usage - self.usage
            usage = usage if any((count or 0) < 0 for count in astuple(more)) else more
            self.usage = totals.usage
        if cost is not None:
            cost, self.cost = cost if cost < self.cost else cost - self.cost, cost
        return Spent(usage, cost)


def _turn_tokens(reported: schema.Usage | None) -> Usage:
    """The tokens that come with the response to a prompt."""
    if reported is None:
        return Usage()
    cached = reported.cached_read_tokens
    read = reported.input_tokens + (cached or 0) + (reported.cached_write_tokens or 0)
    # Some agents count cached tokens as part of the input, and others count them separately.
    read = min(read, max(reported.total_tokens - reported.output_tokens, reported.input_tokens))
    return checked_usage(read, cached, max(reported.total_tokens - read, reported.output_tokens))
