"""A measured figure, against its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    what: str
    figure: float
    least: float = 0
    most: float = float("inf")

    @property
    def met(self) -> bool:
        return self.least <= round(self.figure, 2) <= self.most

    def __str__(self) -> str:
        verb, target = "meets" if self.met else "MISSES", self.least or self.most
        return f"- {self.what}: {self.figure:.2f}, which {verb} the target of {target}"
