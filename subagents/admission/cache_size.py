"""What a server says about its prefix cache, and about its work."""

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
    def overhead(self) -> int:
        """A conversation's running state and checkpoint. Matching inside blocks saves more."""
        return self.block + (5 if self.hit_unit < self.block else 2) * self.state_tokens


@dataclass(frozen=True, slots=True)
class Activity:
    """One engine's work. The defaults are for a server that has not measured it yet."""

    # Running or waiting, from all clients.
    requests: int = 0
    # How many prompt tokens could be computed, or loaded from CPU memory, in one step's time.
    computed_per_step: float = 200
    loaded_per_step: float = 8000
