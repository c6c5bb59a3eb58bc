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
    # Whether this request has stored its state in CPU memory, or loaded it from there.
    copied_state: bool = False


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

    def start(self, history: History, total: int) -> tuple[int, int] | None:
        """Take a request's blocks. Returns its hits on the GPU and in all, or None if it is full.

        vLLM takes a reply's blocks as it goes, and preempts a request if it runs out. Here they are
        all taken first, so nothing is preempted.
        """
        blocks = self._blocks(history, total) + self._state_blocks
        if blocks + self._state_blocks > self._gpu.free:
            return None
        on_gpu = self._hit(self._gpu, history)
        in_all = max(on_gpu, self._hit(self._cpu, history)) if self._cpu else on_gpu
        if self._state_blocks and in_all > history.shared:
            self._save_state(history, on_cpu=in_all > on_gpu)
        self._gpu.take(blocks, reusing=history)
        history.held_blocks = blocks
        return on_gpu, in_all

    def computed(self, history: History, prompt: int) -> None:
        """Save a hybrid model's checkpoint."""
        if not self._state_blocks:
            return
        if self._size.hit_unit < self._size.block:
            # It also saves the state at the last whole block, and copies two partial blocks.
            self._gpu.store(min(self._state_blocks + 2, self._gpu.free), object())
        last = history.checkpoint
        history.checkpoint = prompt // self._size.hit_unit * self._size.hit_unit
        self._save_state(history, on_cpu=history.checkpoint > last)

    def finish(self, history: History, tokens: int) -> None:
        history.tokens = tokens // self._size.hit_unit * self._size.hit_unit
        kept = self._blocks(history, history.tokens)
        self._gpu.release(history.held_blocks - kept)
        self._gpu.release(kept, history)
        if self._cpu:  # it gets a copy of every block, so the two sizes do not add up
            if history.copied_state:
                self._cpu.store(self._state_blocks, (history, history.checkpoint))
            self._cpu.store(kept, history)
        history.copied_state = False

    def _save_state(self, history: History, *, on_cpu: bool) -> None:
        """A hit on the GPU does not renew the state's copy in CPU memory."""
        self._gpu.store(self._state_blocks, (history, history.checkpoint))
        if self._cpu and on_cpu:
            history.copied_state = True
            self._cpu.store(self._state_blocks, (history, history.checkpoint))

    def _hit(self, pool: Pool, history: History) -> int:
        tokens = history.shared + pool.cached(history) * self._size.block
        if not self._state_blocks:
            return max(min(tokens, history.tokens), history.shared)
        has_state = pool.cached((history, history.checkpoint)) == self._state_blocks
        return history.checkpoint if has_state and tokens >= history.checkpoint else history.shared

    def _blocks(self, history: History, tokens: int) -> int:
        return max(-((history.shared - tokens) // self._size.block), 0)
