"""What a server says about its prefix cache."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CacheSize:
    """One engine's prefix cache. Every size is in tokens."""

    tokens: int
    # Room is taken in whole blocks.
    block: int
    # A hit's length is a multiple of this. It is the block, unless the server matches more finely.
    hit_unit: int
    # The room that one copy of a hybrid model's recurrent state takes. 0 for other models.
    state_tokens: int = 0
    # The size of the cache in CPU memory, which also holds a copy of what is on the GPU.
    offloaded_tokens: int = 0

    @property
    def capacity(self) -> int:
        return max(self.tokens, self.offloaded_tokens)

    @property
    def overhead(self) -> int:
        """The room that a conversation at work takes beyond its tokens.

        A hybrid model holds three states: the running one, the checkpoint that this turn began
        from, and the checkpoint for the next turn. Matching inside blocks saves more checkpoints,
        and copies partial blocks, which together take about as much again.
        """
        states = 6 if self.hit_unit < self.block else 3
        return self.block + states * self.state_tokens
