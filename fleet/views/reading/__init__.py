"""A card's diff, arranged for a review. The page and the terminal board both draw this.

files.py     In what order are files read, and which are folded?
moves.py     Which lines were only moved?
notes.py     On which line does a finding or a comment sit?
grading.py   What does the grade mean, and which criteria are tested?

`fleet.api.review.reading_of` puts the first three together. A line is named by its index in
`NumberedDiff.lines`.
"""

from dataclasses import dataclass

from board.evidence import Finding
from fleet.git.numbered_diff import NumberedDiff
from fleet.views.reading.files import FileView
from fleet.views.reading.moves import Move
from fleet.views.reading.notes import Comment, Placed


@dataclass(frozen=True, slots=True)
class Reading:
    diff: NumberedDiff
    files: list[FileView]
    moves: list[Move]
    findings: list[Placed[Finding]]
    comments: list[Placed[Comment]]
