"""Names the cause of each prompt token that missed the cache."""

from dataclasses import dataclass

from board.usage import CacheUse
from subagents.messages import Reply

# The prefix's size is an estimate, so a miss is certain only if less than this much of it hit.
_CERTAIN_MISS_FRACTION = 0.7


@dataclass
class CacheWatch:
    """Tracks how much of one conversation its server should have cached."""

    prompt_tokens: int = 0
    url: str = ""
    compacted: bool = False
    # A user message has followed reasoning, which some chat templates then drop.
    rerendered: bool = False

    @property
    def seen_tokens(self) -> int:
        """How much of the next prompt the server has been sent before."""
        return 0 if self.compacted else self.prompt_tokens

    def explain(self, reply: Reply, prefix_part: float, *, prefix_changed: bool) -> CacheUse:
        """`prefix_part` is how much of the prompt is the shared prefix, from 0 to 1."""
        prompt, cached, source = reply.usage.prompt_tokens, reply.usage.cached_tokens, reply.source
        if prompt is None or cached is None:
            return CacheUse()
        hit = "within_card" if self.prompt_tokens else "across_cards"
        if self.prompt_tokens and source.url == self.url:
            seen, cause = min(self.prompt_tokens, prompt), self._cause
        else:  # a first request to this server, which can have seen only the prefix
            seen = int(prompt * prefix_part) if source.knew_prefix or prefix_changed else 0
            seen = seen if cached < seen * _CERTAIN_MISS_FRACTION else 0
            cause = "eviction" if source.knew_prefix else "changed_prefix"
        # A block that was not full was never cached, so its tokens are new to the cache.
        lost = max(seen // source.block * source.block - cached, 0)
        return CacheUse(**{hit: cached, cause: lost, "first_sight": max(prompt - cached - lost, 0)})

    @property
    def _cause(self) -> str:
        if self.compacted:
            return "compaction"
        return "changed_prefix" if self.rerendered else "eviction"
