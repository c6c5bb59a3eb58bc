"""Editing a text without changing any character that the edit did not ask for.

Models read and write lines that end in a line feed. The file keeps its own line ends.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher, get_close_matches
from itertools import accumulate, islice, takewhile

from mcp_servers.errors import ToolFailure
from mcp_servers.text import lines_of, printable
from mcp_servers.workspace import indentation

_Span = tuple[int, int]

_CONTEXT_LINES = 2
_SHOWN_AT_MOST = 5
_SHOWN_LINES = 20
_SHOWN_CHARS = 200


def rewrite(before: str, after: str) -> str:
    """Give `after` the line ends of `before`, unless `after` already has CRLF line ends."""
    if "\r\n" in after:
        return after
    if before.count("\r\n") in (0, before.count("\n")) and printable(before) == before:
        return after.replace("\n", _usual_end(before))
    return _reuse_lines(
        before, after, _usual_end(before), lambda line: printable(_without_cr(line))
    )


def replace_once(text: str, old: str, new: str) -> str:
    """Match exactly, or else ignoring trailing space, a uniform indent, and tabs against spaces.

    Never match by similarity.
    """
    if not old:
        raise ToolFailure("`old` is empty. Give the text to replace, or call write.")
    if old == new:
        raise ToolFailure(
            "`old` and `new` are the same, so nothing would change. Put your change in `new`."
        )
    if (edited := _exactly_replaced(text, old, new)) is not None:
        return edited
    old, new = _without_cr(old), _without_cr(new)
    for outcomes in _forgiving_edits(text, old, new):
        if len(results := {each for each in outcomes if each is not None}) == 1:
            return results.pop()
    raise ToolFailure(_no_match_message(text, old, new))


def _forgiving_edits(text: str, old: str, new: str) -> Iterator[list[str | None]]:
    """What the edit gives under each reading of `old`, from the likeliest kind of slip down."""
    converted = list(indentation.conversions(old, new))
    same_depth = [each for each in [(old, new), *converted] if _is_at_same_depth(text, each[0])]
    for readings in (same_depth, [(old, new)], converted):
        yield [_loosely_replaced(text, *each) for each in readings]
    if not old[0].isspace():  # it may begin in the middle of a line
        yield [_exactly_replaced(text, *each) for each in converted]


def _exactly_replaced(text: str, old: str, new: str) -> str | None:
    if not (exact := list(islice(_exact_matches(text, old), _SHOWN_AT_MOST + 1))):
        return None
    start, end = _only_match(text, exact)
    if "\r" not in old + new:
        new = _reuse_lines(text[start:end], new, _end_near(text, start), _without_cr)
    return text[:start] + new + text[end:]


def _is_at_same_depth(text: str, old: str) -> bool:
    indent = _indent(lines_of(old))
    return any(_indent(lines_of(text[a:b])) == indent for a, b in _loose_matches(text, old))


def _loosely_replaced(text: str, old: str, new: str) -> str | None:
    if not (loose := list(_loose_matches(text, old))):
        return None
    start, end = _only_match(text, loose)
    new = _reindented(new, _indent(lines_of(old)), _indent(lines_of(text[start:end])))
    lines = _reuse_lines(text[start:end], new, _end_near(text, start), _trim)
    return text[:start] + lines + text[end:]


def changed_part(before: str, after: str) -> str:
    """The changed lines of the new text, with a few lines of context."""
    old, new = (lines_of(_without_cr(text)) for text in (before, after))
    leading, trailing = _shared_ends(old, new)
    first = max(leading - _CONTEXT_LINES, 0)
    return _excerpt(new[first : len(new) - trailing + _CONTEXT_LINES], first)


def _shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many lines the two have in common at the start, and how many more at the end."""
    leading = len(_common_start([old, new]))
    return leading, len(_common_start([old[leading:][::-1], new[leading:][::-1]]))


def lost_lines(before: str, after: str) -> str:
    """The lines that a rewrite dropped, if it dropped most. The model may have meant to append."""
    old_lines, new_lines = (
        [line for line in _without_cr(text).split("\n") if line.strip()] for text in (before, after)
    )
    kept = set(map(str.strip, new_lines))
    lost = [line for line in old_lines if line.strip() not in kept]
    if len(lost) < 2 or 2 * len(lost) <= len(old_lines):
        return ""
    return first_few(lost)


def first_few(lines: Sequence[str]) -> str:
    return _first_lines(lines, _SHOWN_AT_MOST)


def _first_lines(lines: Sequence[str], count: int) -> str:
    shown = "\n".join(line.removesuffix("\n")[:_SHOWN_CHARS] for line in lines[:count])
    return f"{shown}\n…" if len(lines) > count else shown


def _excerpt(lines: Sequence[str], first: int) -> str:
    heading = f"from line {first + 1}:"
    return f"{heading}\n{_first_lines(lines, _SHOWN_LINES)}" if lines else heading


def _exact_matches(text: str, old: str) -> Iterator[_Span]:
    """Every exact match, including overlapping ones."""
    pattern = re.compile(r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, _without_cr(old).split("\n"))))
    position = 0
    while found := pattern.search(text, position):
        yield found.span()
        position = found.start() + 1


def _loose_matches(text: str, old: str) -> Iterator[_Span]:
    lines, wanted = lines_of(text), lines_of(old)
    starts, dedented = [0, *accumulate(map(len, lines))], _dedented(wanted)
    for first, line in enumerate(lines if old.strip() else ()):
        if line.strip() != wanted[0].strip():
            continue
        found = lines[first : first + len(wanted)]
        if _dedented(found) == dedented:
            whole = "".join(found)
            yield (
                starts[first],
                starts[first] + len(whole if old[-1] == "\n" else whole.rstrip("\r\n")),
            )


def _dedented(lines: Sequence[str]) -> list[str]:
    indent = _indent(lines)
    return [line.removeprefix(indent).rstrip() for line in lines]


def _indent(lines: Sequence[str]) -> str:
    return "".join(_common_start([line[: -len(line.lstrip())] for line in lines if line.strip()]))


def _common_start(texts: Sequence[Sequence[str]]) -> list[str]:
    columns = zip(*texts, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


def _reindented(new: str, given: str, real: str) -> str:
    shared = len(_common_start([given, real]))
    lacking, surplus = real[shared:], given[shared:]
    lines = lines_of(new)
    if not all(line.startswith(surplus) for line in lines if line.strip()):
        raise ToolFailure("`old` is indented otherwise in the file. Read it, and copy it exactly.")
    return "".join(lacking + line.removeprefix(surplus) if line.strip() else line for line in lines)


def _reuse_lines(before: str, after: str, line_end: str, key: Callable[[str], str]) -> str:
    """Build `after`, but copy each unchanged line from `before`, so that it keeps its bytes."""
    old, new = lines_of(before), lines_of(after)
    result = [line.replace("\n", line_end) for line in new]
    matcher = SequenceMatcher(None, list(map(key, old)), list(map(key, new)))
    for there, here, size in matcher.get_matching_blocks():
        result[here : here + size] = old[there : there + size]
    return "".join(result)


def _without_cr(text: str) -> str:
    return text.replace("\r\n", "\n")


def _trim(line: str) -> str:
    return line.rstrip() + ("\n" if line.endswith("\n") else "")


def _usual_end(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def _end_near(text: str, position: int) -> str:
    feed = text.find("\n", position)
    return _usual_end(text if feed < 0 else text[max(feed - 1, 0) : feed + 1])


def _only_match(text: str, spans: Sequence[_Span]) -> _Span:
    if len(spans) == 1:
        return spans[0]
    lines = lines_of(text)
    numbers = dict.fromkeys(text.count("\n", 0, start) for start, _ in spans[:_SHOWN_AT_MOST])
    places = [f"line {number + 1}: {lines[number].strip()[:_SHOWN_CHARS]}" for number in numbers]
    more = ["and more"] if len(spans) > _SHOWN_AT_MOST else []
    advice = "Add the lines around the one that you mean."
    raise ToolFailure("\n".join(["`old` is in the file more than once:", *places, *more, advice]))


def _no_match_message(text: str, old: str, new: str) -> str:
    lines, wanted = lines_of(_without_cr(text)), lines_of(old)
    if not lines:
        return "The file is empty. Call write."
    first = max(_nearest(lines, wanted) - _CONTEXT_LINES, 0)
    nearest = _excerpt(lines[first : first + len(wanted) + 2 * _CONTEXT_LINES], first)
    done = " `new` is, so the change may be made already." if new.strip() and new in text else ""
    # If `write` is offered here, a small model copies the file out and leaves out its change.
    advice = "Call edit again, with `old` copied exactly from those lines."
    if not done and (shorter := _without_context(text, old, new)):
        advice = f"The lines that you change are there once. To change them, send only {shorter}"
    return f"`old` is not in the file.{done} The nearest text, {nearest}\n{advice}"


def _without_context(text: str, old: str, new: str) -> str | None:
    """The edit's arguments without the lines that it keeps, if they are short and would match.

    Fleet does not make that edit itself: the lines left out may have named another place.
    """
    both = old.split("\n"), new.split("\n")
    leading, trailing = _shared_ends(*both)
    old, new = ("\n".join(lines[leading : len(lines) - trailing]) for lines in both)
    if len(old + new) > _SHOWN_AT_MOST * _SHOWN_CHARS or len([*_loose_matches(text, old)]) != 1:
        return None
    return json.dumps({"old": old, "new": new}, ensure_ascii=False)


def _nearest(lines: Sequence[str], wanted: Sequence[str]) -> int:
    """The index at which the lines most similar to `wanted` begin."""
    have, want = ([line.strip()[:_SHOWN_CHARS] for line in each] for each in (lines, wanted))
    want = want[:_SHOWN_LINES]
    anchors = sorted(range(len(want)), key=lambda index: -len(want[index]))[:2]
    alike = {i: get_close_matches(want[i], set(have[:20_000]), n=10, cutoff=0.3) for i in anchors}
    starts = [max(n - i, 0) for i in anchors for n, line in enumerate(have) if line in alike[i]]

    def likeness(start: int) -> int:
        """Favours long matches. A ratio would pass over a long line of which `wanted` is a part."""
        pairs = zip(have[start : start + len(want)], want, strict=False)
        matchers = (SequenceMatcher(None, *pair) for pair in pairs)
        return sum(block.size**2 for each in matchers for block in each.get_matching_blocks())

    return max(starts[:100], key=likeness, default=0)
