"""Choosing the GPUs for a model: which of them, and how the model is spread over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fleet.serving.catalog import BEST_FIRST, ServedModel
from fleet.serving.machine import Gpu

_SPLITS = (1, 2, 4, 8)  # a split must divide the model's attention heads


@dataclass(frozen=True, slots=True)
class Placement:
    gpus: Sequence[Gpu]
    split: int  # the number of GPUs that hold one copy of the model

    @property
    def copies(self) -> int:
        return len(self.gpus) // self.split

    @property
    def gib_per_copy(self) -> float:
        """vLLM takes the same amount from each GPU, so the fullest one decides."""
        return self.split * min(gpu.free_gib for gpu in self.gpus)

    @property
    def gib(self) -> float:
        return self.copies * self.gib_per_copy


def best_model(gpus: Sequence[Gpu]) -> ServedModel | None:
    return next((model for model in BEST_FIRST if _fitting(model, gpus)), None)


def place(model: ServedModel, gpus: Sequence[Gpu]) -> Placement | None:
    """Split the model no further than it needs, and fill the other GPUs with copies.

    A model that is too large, or of unknown size, gets the most memory that one copy can have.
    """
    if fitting := _fitting(model, gpus):
        return max(fitting, key=lambda each: (each.gib, each.copies))
    return max(_options(model, gpus), key=lambda each: (each.gib_per_copy, each.gib), default=None)


def _fitting(model: ServedModel, gpus: Sequence[Gpu]) -> list[Placement]:
    return [each for each in _options(model, gpus) if model.gib and each.gib_per_copy >= model.gib]


def _options(model: ServedModel, gpus: Sequence[Gpu]) -> Iterator[Placement]:
    usable = [gpu for gpu in gpus if gpu.free_gib and _new_enough(gpu, model)]
    for alike in _groups(usable):
        for split in _SPLITS:
            for count in range(split, len(alike) + 1, split):
                yield Placement(sorted(alike[:count], key=lambda gpu: gpu.number), split)


def _new_enough(gpu: Gpu, model: ServedModel) -> bool:
    return gpu.capability is None or gpu.capability >= model.capability


def _groups(gpus: Sequence[Gpu]) -> list[list[Gpu]]:
    """GPUs of one kind and size, each group with its emptiest GPU first."""
    groups: dict[tuple[str, int], list[Gpu]] = {}
    for gpu in sorted(gpus, key=lambda gpu: -gpu.free_gib):
        groups.setdefault((gpu.name, round(gpu.total_gib)), []).append(gpu)
    return list(groups.values())
