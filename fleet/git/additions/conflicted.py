"""What the rule is given."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Conflicted:
    """A file that git could not merge."""

    path: str
    base: str
    # As it is in the commit that the change goes onto.
    ours: str
    # As the change leaves it.
    theirs: str
    # Whether a check will judge the merged tree.
    is_checked: bool = True
    # If ours does not descend from the base, as after an undo: the text where they part.
    fork: str | None = None
