"""The repo map: the files and symbols that the rest of the project refers to most."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from board.tokens import CHARS_PER_TOKEN
from fleet.briefing.outline import Outline
from fleet.briefing.symbols import Symbols

MAX_TOKENS = 3000

# Most uses of a method name such as `get` or `add` refer to some other class's method.
_MEMBER_WEIGHT = 0.2
_NAMES_PER_FILE = 8
_LEFT_OUT = "More files are left out. Use search, or read a folder."


def budget_for(window: int | None) -> int:
    return min((window or 32_768) // 16, MAX_TOKENS)


def repo_map(outline: Outline, tokens: int) -> str:
    bytes_left = tokens * CHARS_PER_TOKEN - len(_LEFT_OUT)
    shown: dict[str, list[str]] = {}
    for _, path, name in sorted(_entries(outline)):
        cost = len(f", {name}".encode()) if name else 0
        if path not in shown:
            cost += len(f"{path}, …\n".encode())
        if cost <= bytes_left:
            bytes_left -= cost
            shown.setdefault(path, []).extend(filter(None, [name]))
    lines = [_line(path, names, outline[path]) for path, names in sorted(shown.items())]
    if 0 < len(shown) < len(outline):
        lines.append(_LEFT_OUT)
    return "\n".join(lines)


def _line(path: str, names: list[str], symbols: Symbols | None) -> str:
    """A partial list ends in an ellipsis, or a model would assume that nothing else exists."""
    partial = symbols and any(name not in names for name in symbols.top if not name.startswith("_"))
    listed = [*names, "…"] if partial else names
    return f"{path}: {', '.join(listed)}" if names else path


def _entries(outline: Outline) -> Iterator[tuple[float, str, str]]:
    """Yield (rank, path, name) for each file and its main symbols. Lower ranks matter more."""
    parsed = {path: symbols for path, symbols in outline.items() if symbols}
    users = Counter(name for symbols in parsed.values() for name in symbols.used)
    definers = Counter(name for each in parsed.values() for name in {*each.top, *each.members})
    for path, symbols in outline.items():
        depth = path.count("/")
        hidden = "/." in f"/{path}"
        yield -(0.5 if depth == 0 and not hidden else 0.01 / (1 + depth + hidden)), path, ""
        if not symbols:
            continue
        scores: defaultdict[str, float] = defaultdict(float)
        used_here = set(symbols.used)
        for weight, names in ((_MEMBER_WEIGHT, symbols.members), (1, symbols.top)):
            for name in names:
                others = users[name] - (name in used_here)
                scores[name] = (
                    weight * _distinctiveness(name) * math.sqrt(others + 0.01) / definers[name]
                )
        public = (name for name in scores if not name.startswith("_"))
        best = sorted(public, key=lambda name: (-scores[name], name))[:_NAMES_PER_FILE]
        if len(scores) > _NAMES_PER_FILE:  # in a large file, list only names used elsewhere
            best = [name for name in best if users[name] > (name in used_here)]
        # A file's later names rank lower, so that the map covers more files.
        yield from ((-scores[name] / math.sqrt(n), path, name) for n, name in enumerate(best, 1))


def _distinctiveness(name: str) -> float:
    """A single lower-case word is as likely to be someone's variable as a use of this symbol."""
    return 0.4 if name.isalpha() and name.islower() else 1
