"""A three-way merge of lines, in which changes that meet are merged if they are whole entries.

The result is read again, and given up unless every line is still in the entry that it was in.
"""

import heapq
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from fleet.git.additions.conflicted import Conflicted
from fleet.git.additions.entry import Outline
from fleet.git.additions.formats import is_prose, outline_for
from fleet.git.additions.version import Line, Span, Version, full_names
from mcp_servers.workspace.syntax import newly_broken

_MAX_LINES = 20_000
_MARKER = re.compile(r"^(<{7}|>{7}) ", re.MULTILINE)


class NeedsAgent(Exception):
    """The two changes are not known to be independent."""


class Hunk(NamedTuple):
    side: Version
    # Places among the base's lines, and among the side's.
    removed: range
    added: range


class Addition(NamedTuple):
    side: Version
    span: Span
    order: tuple[int, int, str]


@dataclass
class Draft:
    # For each merged line, its place in each version that has it.
    origins: list[dict[Version, int]] = field(default_factory=list)
    # The entries that were added where the changes met, by the place of their last lines.
    additions: dict[int, Span] = field(default_factory=dict)


def merge_additions(file: Conflicted) -> str | None:
    """The text with both sides' changes. Code is merged only if a check will judge it."""
    outline, texts = outline_for(file.path), (file.base, file.ours, file.theirs)
    if not outline or not (file.is_checked or is_prose(file.path)):
        return None
    if any(text.count("\n") > _MAX_LINES or "\0" in text or _MARKER.search(text) for text in texts):
        return None
    try:
        merged = _Merger(file, outline).merge()
    except (NeedsAgent, ValueError, RecursionError):
        return None
    return None if newly_broken(file.path, file.ours, merged) else merged


class _Merger:
    def __init__(self, file: Conflicted, outline: Outline) -> None:
        self.outline = outline
        self.base = Version(file.base, outline)
        self.ours, self.theirs = Version(file.ours, outline), Version(file.theirs, outline)
        self.fork = file.fork
        self.newline = "\r\n" if "\r\n" in file.ours else "\n"
        self.draft = Draft()

    def merge(self) -> str:
        base, origins = self.base, self.draft.origins
        our_hunks, in_ours = _compare(base, self.ours)
        their_hunks, in_theirs = _compare(base, self.theirs)
        self._require_same_gaps(self.ours, in_ours, their_hunks)
        self._require_same_gaps(self.theirs, in_theirs, our_hunks)

        def keep(places: range) -> None:
            origins.extend(
                {base: n, self.ours: in_ours[n], self.theirs: in_theirs[n]} for n in places
            )

        done = 0
        for hunks in _meeting([*our_hunks, *their_hunks]):
            keep(range(done, hunks[0].removed.start))
            self._merge_hunks(hunks)
            done = max(hunk.removed.stop for hunk in hunks)
        keep(range(done, len(base.lines)))
        lines = [next(side.lines[at] for side, at in origin.items()) for origin in origins]
        text = "".join(self._gap(n) + line.text for n, line in enumerate(lines))
        text += self._gap(len(lines))
        self._verify(Version(text, self.outline), lines)
        return text

    def _merge_hunks(self, hunks: Sequence[Hunk]) -> None:
        ours = [hunk for hunk in hunks if hunk.side is self.ours]
        theirs = [hunk for hunk in hunks if hunk.side is self.theirs]
        origins = self.draft.origins
        if not (ours and theirs):
            origins += [{hunk.side: at} for hunk in hunks for at in hunk.added]
        elif len(hunks) == 2 and _effect(ours[0]) == _effect(theirs[0]):
            pairs = zip(ours[0].added, theirs[0].added, strict=True)
            origins += [{self.ours: one, self.theirs: other} for one, other in pairs]
        else:
            we_add = _additions(ours, _stretch(ours, hunks))
            they_add = _additions(theirs, _stretch(theirs, hunks))
            self._require_no_edit(self._removed(ours), we_add, self._removed(theirs), they_add)
            for side, span, _ in _union(we_add, they_add):
                origins += [{side: at} for at in span.places]
                self.draft.additions[len(origins) - 1] = span

    def _require_no_edit(
        self,
        we_remove: list[Span],
        we_add: list[Addition],
        they_remove: list[Span],
        they_add: list[Addition],
    ) -> None:
        """A side that both removes and adds here has edited something.

        Ours need not have, if what it lacks came after the fork: that card may have been undone.
        """
        if they_remove and they_add:
            raise NeedsAgent
        defined = {name for each in we_add for name in full_names(each.span.entry)}
        for span in we_remove if we_add else ():
            if self.fork is None or all(line.text in self.fork for line in span.lines):
                raise NeedsAgent
            names = full_names(span.entry)
            if span in they_remove and (not names or names & defined):
                raise NeedsAgent

    def _removed(self, hunks: Sequence[Hunk]) -> list[Span]:
        return [span for hunk in hunks for span in _spans(self.base, hunk.removed)]

    def _require_same_gaps(
        self, side: Version, places: dict[int, int], others: Sequence[Hunk]
    ) -> None:
        """If a side has changed only the spacing where the other has a hunk, that would be lost."""
        for hunk in others:
            for at in range(hunk.removed.start, hunk.removed.stop + 1):
                if places.get(at - 1, -2) + 1 == places.get(at) and (
                    side.gaps[places[at]] != self.base.gaps[at]
                ):
                    raise NeedsAgent

    def _gap(self, place: int) -> str:
        """What comes before this merged line, taken from the versions that have its neighbours."""
        origins, versions = self.draft.origins, (self.base, self.ours, self.theirs)
        before = origins[place - 1] if place else dict.fromkeys(versions, -1)
        after = origins[place] if place < len(origins) else {v: len(v.lines) for v in versions}
        known = {v: v.gaps[at] for v, at in after.items() if before.get(v) == at - 1}
        if known:
            changed = [gap for gap in known.values() if gap != known.get(self.base)]
            return changed[0] if changed else known[self.base]
        if self.base in before or self.base in after:
            # The other side has removed what lay between the two.
            kept, new = (before, after) if self.base in before else (after, before)
            side = next(v for v in reversed(versions) if v in new)
            gaps = [side.gaps[before[side] + 1], side.gaps[after[side]]]
            at = before[side] + 1 if kept is before else after[side]
            return side.gaps[at] if side.is_edge(at) else max(gaps, key=lambda g: g.count("\n"))
        # Each of the two lines is from one side.
        beside = [*((v, at + 1) for v, at in before.items()), *after.items()]
        breaks = [v.gaps[at].count("\n") for v, at in beside if not v.is_edge(at)]
        last = self.draft.additions.get(place - 1)
        return ("," if last and last.entry.takes_comma else "") + self.newline * min(
            breaks, default=1
        )

    def _verify(self, merged: Version, lines: Sequence[Line]) -> None:
        if merged.lines != lines:
            raise NeedsAgent
        defined = merged.definitions()
        if defined - (self.ours.definitions() | self.theirs.definitions()):
            raise NeedsAgent
        for last, span in self.draft.additions.items():
            _spans(merged, range(last + 1 - len(span.lines), last + 1))
            if any(defined[name] > 1 for name in full_names(span.entry)):
                raise NeedsAgent


def _compare(base: Version, side: Version) -> tuple[list[Hunk], dict[int, int]]:
    """The side's hunks, and its places for the base's lines that it keeps, and for both ends."""
    hunks, places = [], {-1: -1, len(base.lines): len(side.lines)}
    for kind, *bounds in SequenceMatcher(None, base.lines, side.lines).get_opcodes():
        old, new = range(*bounds[:2]), range(*bounds[2:])
        if kind == "equal":
            places.update(zip(old, new, strict=True))
        else:
            hunks.append(Hunk(side, old, new))
    return hunks, places


def _meeting(hunks: Sequence[Hunk]) -> list[list[Hunk]]:
    """Groups of hunks that overlap or touch, in the order of the file."""
    groups: list[list[Hunk]] = []
    end = -1
    for hunk in sorted(hunks, key=lambda hunk: hunk.removed.start):
        if hunk.removed.start > end:
            groups.append([])
        groups[-1].append(hunk)
        end = max(end, hunk.removed.stop)
    return groups


def _stretch(own: Sequence[Hunk], group: Sequence[Hunk]) -> range:
    """One side's lines between the two old ones that surround the group."""
    start, stop = group[0].removed.start, max(hunk.removed.stop for hunk in group)
    first, last = own[0], own[-1]
    return range(
        first.added.start - (first.removed.start - start),
        last.added.stop + stop - last.removed.stop,
    )


def _effect(hunk: Hunk) -> tuple[range, list[Line]]:
    return hunk.removed, [hunk.side.lines[at] for at in hunk.added]


def _spans(version: Version, places: range) -> list[Span]:
    if (spans := version.spans(places)) is None:
        raise NeedsAgent
    return spans


def _additions(hunks: Sequence[Hunk], stretch: range) -> list[Addition]:
    """What one side adds within these lines of its own.

    An entry stays with the old line that no blank one parts it from, as in a group of imports.
    """
    found = []
    for side, _, added in hunks:
        for span in _spans(side, added):
            above = side.is_joined(range(stretch.start, span.places.start + 1))
            below = side.is_joined(range(span.places.stop, stretch.stop + 1))
            order = -len(span.entry.scope), below - above, span.entry.order
            found.append(Addition(side, span, order))
    return found


def _union(ours: Sequence[Addition], theirs: Sequence[Addition]) -> Sequence[Addition]:
    """Both sides' entries, each side's in its own order. What both have added is kept once."""
    our_lines, their_lines = ({each.span.lines for each in side} for side in (ours, theirs))
    if their_lines <= our_lines:
        return ours
    if our_lines <= their_lines:
        return theirs
    # A line of prose that is in both may well belong in both.
    if any(each.span.lines in our_lines and not each.span.entry.defines for each in theirs):
        raise NeedsAgent
    new = [each for each in theirs if each.span.lines not in our_lines]
    return list(heapq.merge(ours, new, key=lambda each: each.order))
