"""Reads the tokens and the cost that an ACP agent reports. No I/O.

It reads raw messages. ACP has not settled how tokens are reported, and the SDK drops other forms.
"""

from dataclasses import astuple, dataclass, field
from typing import Any

from acp import schema

from board.usage import Spent, Usage
from subagents.reported_usage import amount, checked_usage, token_count

# Asked this way, Goose reports each request. Its response to a prompt counts only the last one.
CAPABILITIES = schema.ClientCapabilities(field_meta={"goose": {"customNotifications": True}})


@dataclass(frozen=True)
class TurnUsage:
    """The tokens of a whole turn, which come with the response to a prompt."""

    usage: Usage


# `Spent` is the whole session's totals, and `Usage` is one request's tokens.
UsageReport = Spent | Usage | TurnUsage


def in_message(message: dict[str, Any]) -> UsageReport | None:
    match message.get("params") or message.get("result"):
        case {"stopReason": _, "usage": dict(given)}:
            return TurnUsage(_acp_tokens(given))
        case {"update": {"sessionUpdate": "usage_update"} as update}:
            cost, totals = (_table(update.get(key)) for key in ("cost", "cumulativeUsage"))
            return Spent(_acp_tokens(totals), amount(cost.get("amount")))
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


def _acp_tokens(given: dict[str, Any]) -> Usage:
    """Some agents count cached tokens as part of the input, and others count them separately."""
    if (total := token_count(given.get("totalTokens"))) is None:
        return Usage()
    keys = ("inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens")
    fresh, written, hit, stored = (token_count(given.get(key)) or 0 for key in keys)
    rest = max(total - written, fresh)
    read = min(fresh + hit + stored, rest) if fresh else rest
    return checked_usage(read, given.get("cachedReadTokens"), max(total - read, written))


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


@dataclass
class Tally:
    """Turns a session's reports into what each reply has added."""

    # The session's last totals. They can fall: after a load, some agents count from zero again.
    usage: Usage = field(default_factory=Usage)
    cost: float = 0
    _new: Spent = field(default_factory=Spent)
    _has_counted_tokens: bool = False

    def note(self, report: UsageReport) -> None:
        """The figure for a whole turn counts only if the agent gives no finer ones."""
        if not isinstance(report, TurnUsage):
            new = Spent(report) if isinstance(report, Usage) else self._growth(report)
            self._has_counted_tokens |= bool(new.usage.total)
            self._new += new
        elif not self._has_counted_tokens:
            self._new += Spent(report.usage)
            self.usage += report.usage  # a running total that comes later includes it

    def take_new(self) -> Spent:
        new, self._new = self._new, Spent()
        return new

    def _growth(self, totals: Spent) -> Spent:
        usage, cost = totals.usage, totals.cost
        if usage.total is not None:
            more = usage - self.usage
            usage = usage if any((count or 0) < 0 for count in astuple(more)) else more
            self.usage = totals.usage
        if cost is not None:
            cost, self.cost = cost if cost < self.cost else cost - self.cost, cost
        return Spent(usage, cost)
