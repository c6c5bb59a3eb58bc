"""Finding a remark, such as "the rest is unchanged", that a model has put in the place of code."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

_MAX_LINE_CHARS = 200
_MAX_WORDS = 14

_OPENER = re.compile(r"""(?:^|(?<=[\s{(\[,;]))(?:\#+|//+|/\*+|<!--|--|;+|%+|\(\*|\{-|\{\#)""")
# These begin a remark only at the start of a line.
_LINE_OPENER = re.compile(r"""(?:\*|"{3}|'{1,3}|!|::|REM\b|<%\#|<\#)\s*|(?=\.{3}|…|[\[(<])""")
_CLOSER = re.compile(r"""\*/|-->|\*\)|-\}|\#\}|%>|\#>|"{3}|'{3}""")
_ELLIPSIS = re.compile(r"^\W*(\.{3}|…)|(\.{3}|…)\W*$")
_WORD = re.compile(r"\w+(?:[.']\w+)*")

_OTHER = r"(rest|remainder|remaining|existing|other|previous|original|old|same|everything)"
_CODE = (
    r"(code|file|implementations?|logic|body|contents?|functions?|methods?|class(es)?|module|"
    r"component|imports|tests|cases|script|config(uration)?|styles|routes|fields|document)"
)
_KEPT = (
    r"((remains?|stays?|is|are|kept|left) (exactly )?(the same|as is|as it is|intact)|"
    r"unchanged|unmodified|(same )?as before|omitted|elided)"
)
_SOME = r"( \S+){0,6}"
_ANY_WAY = re.compile(
    "|".join(
        [
            rf"^(the |all |all the )?{_OTHER}{_SOME} {_KEPT}( here| below| above)?$",
            rf"^(the )?(rest|remainder) of( \S+){{0,3}} {_CODE}( goes)?( here| follows)?$",
            rf"^(keep )?(the |your |all )?{_OTHER} (code|implementation)( goes)?( here)?$",
            rf"^keep (the |all )?{_OTHER}( \S+)? {_CODE}( as is| here)?$",
            rf"^(\S+ ){{0,2}}{_CODE} {_KEPT}$",
            r"^(unchanged|same as before|as before|no changes? (here|below|above))( code)?$",
            r"(omitted|truncated|removed|skipped|unchanged) for brevity",
            r"(其[余他它]|原有|剩余|现有).{0,12}(不变|省略)",
        ]
    )
)
_BESIDE_AN_ELLIPSIS = re.compile(
    rf"^(and |the |all |keep |your )*{_OTHER}\b|\b{_KEPT}( here| below| above)?$|"
    rf"^(more )?{_CODE}$|^(etc|and so on|snip)$|省略|其[余他它]|原有"
)


@dataclass(frozen=True, slots=True)
class Placeholder:
    line: str
    # The lines of code that the change drops.
    lost: list[str]


def find(before: str, after: str) -> Placeholder | None:
    """A remark counts only if it is new, and if code goes with the same change."""
    old, new = (Counter(filter(None, map(str.strip, t.split("\n")))) for t in (before, after))
    if not (gone := old - new):
        return None
    remarks = [line for line in new - old if is_placeholder(line)]
    # One that is only reworded, or is on a line that has changed, stands for nothing new.
    if len(remarks) <= sum(map(is_placeholder, gone)):
        return None
    lost = list(filter(_is_code, gone.elements()))
    added = list(filter(_is_code, (new - old).elements()))
    return Placeholder(remarks[0], lost) if len(lost) > min(len(added), 1) else None


def is_placeholder(line: str) -> bool:
    return len(line) <= _MAX_LINE_CHARS and any(map(_stands_for_code, _remarks_in(line)))


def _remarks_in(line: str) -> Iterator[str]:
    if opener := _OPENER.search(line):
        is_quoted = any(line[: opener.start()].count(quote) % 2 for quote in "\"'`")
        remark = _CLOSER.split(line[opener.end() :])[0]
        if not is_quoted:
            yield remark
    # In code, `...rest` spreads a variable, and `[unchanged]` is a list.
    if (opener := _LINE_OPENER.match(line)) and " " in (remark := line[opener.end() :]):
        is_code = re.match(r"\W*\.{3}\w|.*[=:;{,]", remark)
        if not is_code and len(_WORD.findall(remark)) > (0 if remark.startswith("... ") else 1):
            yield _CLOSER.split(remark)[0]


def _stands_for_code(remark: str) -> bool:
    words = _WORD.findall(remark.lower())
    if len(words) > _MAX_WORDS:
        return False
    said = " ".join(words)
    if remark.strip(" ()[]") in ("...", "…"):
        return True
    is_elided = _ELLIPSIS.search(remark) and _BESIDE_AN_ELLIPSIS.search(said)
    return bool(is_elided or _ANY_WAY.search(said))


def _is_code(line: str) -> bool:
    return not _OPENER.match(line)
