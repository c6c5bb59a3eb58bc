"""Changing a text, and no character of it more than was asked.

Models are shown lines that end in a bare line feed, and write them so. The file keeps its own.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher, get_close_matches
from itertools import accumulate, islice, takewhile

from mcp_servers.builtin import ToolFailure
from mcp_servers.text import lines_of, printable

_Span = tuple[int, int]

_CONTEXT_LINES = 2
_SHOWN_AT_MOST = 5
_SHOWN_LINES = 20
_SHOWN_CHARS = 200


def rewrite(before: str, after: str) -> str:
    """`after`, with the line ends of `before`. Carriage returns in `after` are taken as meant."""
    if "\r\n" in after:
        return after
    if before.count("\r\n") in (0, before.count("\n")) and printable(before) == before:
        return after.replace("\n", _usual_end(before))
    return _graft(before, after, _usual_end(before), lambda line: printable(_without_cr(line)))


def replace_once(text: str, old: str, new: str) -> str:
    """Match exactly, or else but for trailing space and one indent. Never by similarity."""
    if not old:
        raise ToolFailure("`old` is empty. Give the text to replace, or call write.")
    if old == new:
        raise ToolFailure(
            "`old` and `new` are the same, so nothing would change. "
            "Put the corrected text in `new`, or call write with the whole file."
        )
    if exact := list(islice(_exact(text, old), _SHOWN_AT_MOST + 1)):
        start, end = _only(text, exact)
        if "\r" not in old + new:
            new = _graft(text[start:end], new, _end_near(text, start), _without_cr)
        return text[:start] + new + text[end:]
    old, new = _without_cr(old), _without_cr(new)
    if loose := list(_loose(text, old)):
        start, end = _only(text, loose)
        new = _reindented(new, _indent(lines_of(old)), _indent(lines_of(text[start:end])))
        return (
            text[:start] + _graft(text[start:end], new, _end_near(text, start), _trim) + text[end:]
        )
    raise ToolFailure(_miss(text, old, new))


def changed_part(before: str, after: str) -> str:
    """The lines that differ, as they now are, with a few around them."""
    old, new = (lines_of(_without_cr(text)) for text in (before, after))
    same = len(_common_start([old, new]))
    end = len(new) - len(_common_start([old[same:][::-1], new[same:][::-1]]))
    first = max(same - _CONTEXT_LINES, 0)
    return _excerpt(new[first : end + _CONTEXT_LINES], first)


def lost_lines(before: str, after: str) -> str:
    """Those that a rewrite has dropped, if that is most of them. A model may have meant to add."""
    had, has = (
        [line for line in _without_cr(text).split("\n") if line.strip()] for text in (before, after)
    )
    kept = set(map(str.strip, has))
    lost = [line[:_SHOWN_CHARS] for line in had if line.strip() not in kept]
    if len(lost) < 2 or 2 * len(lost) <= len(had):
        return ""
    return "\n".join([*lost[:_SHOWN_AT_MOST], *["…"] * (len(lost) > _SHOWN_AT_MOST)])


def _excerpt(lines: Sequence[str], first: int) -> str:
    shown = [line.removesuffix("\n")[:_SHOWN_CHARS] for line in lines[:_SHOWN_LINES]]
    return "\n".join([f"from line {first + 1}:", *shown, *["…"] * (len(lines) > _SHOWN_LINES)])


def _exact(text: str, old: str) -> Iterator[_Span]:
    """Overlapping matches too."""
    pattern = re.compile(r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, _without_cr(old).split("\n"))))
    position = 0
    while found := pattern.search(text, position):
        yield found.span()
        position = found.start() + 1


def _loose(text: str, old: str) -> Iterator[_Span]:
    lines, wanted = lines_of(text), lines_of(old)
    starts, shape = [0, *accumulate(map(len, lines))], _shape(wanted)
    for first, line in enumerate(lines if old.strip() else ()):
        if line.strip() != wanted[0].strip():
            continue
        found = lines[first : first + len(wanted)]
        if _shape(found) == shape:
            whole = "".join(found)
            yield (
                starts[first],
                starts[first] + len(whole if old[-1] == "\n" else whole.rstrip("\r\n")),
            )


def _shape(lines: Sequence[str]) -> list[str]:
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


def _graft(before: str, after: str, line_end: str, key: Callable[[str], str]) -> str:
    """`after`, in which each line that `before` has too is taken from there."""
    old, new = lines_of(before), lines_of(after)
    result = [line.replace("\n", line_end) for line in new]
    matcher = SequenceMatcher(None, list(map(key, old)), list(map(key, new)))
    for there, here, size in matcher.get_matching_blocks():
        result[here : here + size] = old[there : there + size]
    return "".join(result)


def _without_cr(text: str) -> str:
    return text.replace("\r\n", "\n")


def _trim(line: str) -> str:
    return line.rstrip() + "\n" * line.endswith("\n")


def _usual_end(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def _end_near(text: str, position: int) -> str:
    feed = text.find("\n", position)
    return _usual_end(text if feed < 0 else text[max(feed - 1, 0) : feed + 1])


def _only(text: str, spans: Sequence[_Span]) -> _Span:
    if len(spans) == 1:
        return spans[0]
    lines = lines_of(text)
    numbers = dict.fromkeys(text.count("\n", 0, start) for start, _ in spans[:_SHOWN_AT_MOST])
    places = [f"line {number + 1}: {lines[number].strip()[:_SHOWN_CHARS]}" for number in numbers]
    more = ["and more"] * (len(spans) > _SHOWN_AT_MOST)
    advice = "Add the lines around the one that you mean."
    raise ToolFailure("\n".join(["`old` is in the file more than once:", *places, *more, advice]))


def _miss(text: str, old: str, new: str) -> str:
    lines, wanted = lines_of(_without_cr(text)), lines_of(old)
    if not lines:
        return "The file is empty. Call write."
    first = max(_nearest(lines, wanted) - _CONTEXT_LINES, 0)
    nearest = _excerpt(lines[first : first + len(wanted) + 2 * _CONTEXT_LINES], first)
    done = " `new` is, so the change may be made already." * bool(new.strip() and new in text)
    return (
        f"`old` is not in the file.{done} The nearest text, {nearest}\n"
        "Copy `old` from that exactly, or call write with the whole file."
    )


def _nearest(lines: Sequence[str], wanted: Sequence[str]) -> int:
    """Where the lines that are most like these begin."""
    have, want = ([line.strip()[:_SHOWN_CHARS] for line in each] for each in (lines, wanted))
    want = want[:_SHOWN_LINES]
    anchors = sorted(range(len(want)), key=lambda index: -len(want[index]))[:2]
    alike = {i: get_close_matches(want[i], set(have[:20_000]), n=3, cutoff=0.3) for i in anchors}
    starts = [max(n - i, 0) for i in anchors for n, line in enumerate(have) if line in alike[i]]

    def likeness(start: int) -> float:
        pairs = zip(have[start : start + len(want)], want, strict=False)
        return sum(SequenceMatcher(None, *pair).ratio() for pair in pairs)

    return max(starts[:100], key=likeness, default=0)
