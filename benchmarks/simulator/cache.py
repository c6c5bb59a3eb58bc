"""vLLM's prefix cache: one pool of blocks, in which the block that was freed first is reused first.

vLLM frees a request's blocks last to first, so a history is evicted from its end. One entry with a
number of blocks therefore stands for a whole history.
"""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass

from subagents.admission.cache_size import CacheSize


class Pool:
    def __init__(self, blocks: int) -> None:
        # The blocks that no request holds, whether they are empty or cached.
        self.free = blocks
        self._empty = blocks
        self._cached: OrderedDict[Hashable, int] = OrderedDict()

    def cached(self, key: Hashable) -> int:
        return self._cached.get(key, 0)

    def take(self, blocks: int, reusing: Hashable = None) -> None:
        """Hold this many blocks, beginning with those that are cached under `reusing`."""
        self.free -= blocks
        self._empty += self._cached.pop(reusing, 0) - blocks
        while self._empty < 0:
            oldest, size = next(iter(self._cached.items()))
            evicted = min(size, -self._empty)
            self._empty += evicted
            self._cached[oldest] -= evicted
            if evicted == size:
                del self._cached[oldest]

    def release(self, blocks: int, key: Hashable = None) -> None:
        """Free blocks. With a key they stay cached, and are the last to be evicted."""
        self.free += blocks
        if key is None:
            self._empty += blocks
        else:
            self._empty += self._cached.pop(key, 0)
            self._cached[key] = blocks

    def store(self, blocks: int, key: Hashable) -> None:
        self.take(blocks, reusing=key)
        self.release(blocks, key)


@dataclass(eq=False)
class History:
    """What the server has computed of one conversation."""

    # The tokens that it shares with others. Every request uses them, so they are never evicted.
    shared: int
    tokens: int = 0
    # For a hybrid model, the position at which its state was last saved.
    checkpoint: int = 0
    held_blocks: int = 0


class Cache:
    """A hybrid model can continue only from a checkpoint, which it saves near each prompt's end.

    Checkpoints take blocks from the same pool. They are freed as soon as they are written, so they
    age while the reply is decoded. A history whose checkpoint is evicted is lost whole.
    """

    def __init__(self, size: CacheSize) -> None:
        self._size = size
        self._state_blocks = size.state_tokens // size.block
        self._gpu = Pool(size.tokens // size.block)
        self._cpu = Pool(size.offloaded_tokens // size.block) if size.offloaded_tokens else None

    def keep_prefix(self, tokens: int) -> int:
        """Set blocks aside for a shared prefix. Returns how many of its tokens can be shared."""
        self._gpu.take(tokens // self._size.block + self._state_blocks)
        return tokens // self._size.block * self._size.block

    def start(self, history: History, prompt: int) -> tuple[int, int] | None:
        """Take a prompt's blocks. Returns its hits on the GPU and in all, or None if it is full."""
        blocks = self._blocks(history, prompt) + self._state_blocks
        if blocks + self._state_blocks > self._gpu.free:
            return None
        on_gpu = self._hit(self._gpu, history)
        in_all = max(on_gpu, self._hit(self._cpu, history)) if self._cpu else on_gpu
        if self._state_blocks and on_gpu > history.shared:
            self._gpu.store(self._state_blocks, (history, history.checkpoint))
        self._gpu.take(blocks, reusing=history)
        history.held_blocks = blocks
        return on_gpu, in_all

    def extend(self, history: History, prompt: int, total: int) -> bool:
        """Save the prompt's checkpoint and take the reply's blocks. Returns False if it is full."""
        blocks = self._blocks(history, total) + self._state_blocks
        if blocks - history.held_blocks + self._state_blocks > self._gpu.free:
            return False
        self._gpu.take(blocks - history.held_blocks)
        history.held_blocks = blocks
        if self._state_blocks:
            if self._size.hit_unit < self._size.block:
                # It also saves the state at the last whole block, and copies two partial blocks.
                self._gpu.store(min(self._state_blocks + 2, self._gpu.free), object())
            history.checkpoint = prompt // self._size.hit_unit * self._size.hit_unit
            for pool in filter(None, (self._gpu, self._cpu)):
                pool.store(self._state_blocks, (history, history.checkpoint))
        return True

    def finish(self, history: History, tokens: int) -> None:
        history.tokens = tokens // self._size.hit_unit * self._size.hit_unit
        kept = self._blocks(history, history.tokens)
        self._gpu.release(history.held_blocks - kept)
        self._gpu.release(kept, history)
        if self._cpu:  # it gets a copy of every block, so the two sizes do not add up
            self._cpu.store(kept, history)

    def _hit(self, pool: Pool, history: History) -> int:
        tokens = history.shared + pool.cached(history) * self._size.block
        if not self._state_blocks:
            return max(min(tokens, history.tokens), history.shared)
        has_state = pool.cached((history, history.checkpoint)) == self._state_blocks
        return history.checkpoint if has_state and tokens >= history.checkpoint else history.shared

    def _blocks(self, history: History, tokens: int) -> int:
        return max(-((history.shared - tokens) // self._size.block), 0)
