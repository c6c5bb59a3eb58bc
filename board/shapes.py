"""The shape of a diff: the files that it changes and the edits that it repeats. No I/O.

An edit is the words that went and the words that came, without the code around them. So one
mechanical change has the same shape in any file. Nothing is matched by similarity.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import NamedTuple

ITEM = "{item}"
# A change with more files, or with more distinct edits in one, is no mechanical change.
MAX_FILES, MAX_EDITS = 10, 20
# A change is much larger if it has so many times the pilot's lines, and so many lines more.
_TIMES_LARGER, _LINES_MORE = 4, 20

_SHOWN_CHARS = 50
# Comparing takes quadratic time, so a longer hunk counts as one edit.
_MAX_TOKENS = 1000
# A line break with its indentation, a word, a run of spaces, or any other character.
_TOKEN = re.compile(r"\n[ \t]*|\w+|[ \t]+|.")


@dataclass(frozen=True, slots=True)
class Hunk:
    removed: Sequence[str]
    added: Sequence[str]
    is_at_top: bool = False


class _Replacement(NamedTuple):
    old: str
    new: str
    # The old text with the marks of a member or a call, which tell a name from a word in a comment.
    use: str


@dataclass(frozen=True, slots=True)
class Edit:
    # Of the whole edit, since `words` may be cut short.
    digest: str
    words: str
    # Whether it adds the file's first lines.
    is_at_top: bool = False
    # Whether the file still has the text that it removes, in some other place.
    is_partial: bool = False


@dataclass(frozen=True, slots=True)
class FileShape:
    # With placeholders for what comes from the card's item.
    role: str
    path: str
    # What happens to the file, as a verb.
    kind: str
    lines: int = 0
    # None if it has too many, or could not be read.
    edits: tuple[Edit, ...] | None = None


@dataclass(frozen=True, slots=True)
class Shape:
    # The two commits whose difference it describes.
    base: str
    head: str
    # None if it has too many.
    files: tuple[FileShape, ...] | None


def role_of(path: str, item: str) -> str:
    """The path in terms of the item, so that each card's own file and own test have one name."""
    folder, name = PurePosixPath(item).parent, _without_item(item)
    if path.startswith(f"{folder}/") and not f"{path}/".startswith(f"{item}/"):
        return "{folder}" + name(path.removeprefix(str(folder)))
    return name(path)


def edits_in(hunks: Iterable[Hunk], item: str, content: str) -> tuple[Edit, ...] | None:
    """The distinct edits of one file, whose text is now `content`."""
    edits: dict[str, Edit] = {}
    name = _without_item(item)
    for hunk in hunks:
        for old, new, use in _replacements(hunk):
            edit = _edit(old, name(new))
            if edit.digest not in edits:
                is_at_top = hunk.is_at_top and not old and content.lstrip().startswith(new.strip())
                is_partial = bool(re.search(r"\w", old) and _whole(use.strip()).search(content))
                edits[edit.digest] = replace(edit, is_at_top=is_at_top, is_partial=is_partial)
            if len(edits) > MAX_EDITS:
                return None
    return tuple(edits.values())


def differences(shape: Shape, pilot: Shape) -> list[str]:
    """How a card's diff differs from its pilot's, in words. Empty if it has the same shape."""
    if shape.files is None or pilot.files is None:
        return [f"{'it' if pilot.files else 'its pilot'} changes too many files to compare"]
    if not shape.files:
        return ["it changes nothing"]
    found: list[str] = []
    left = {file.role: file for file in pilot.files}
    for file in shape.files:
        # A file that all cards share may happen to have one card's item in its name.
        role = next((each.role for each in left.values() if each.path == file.path), file.role)
        if model := left.pop(role, None):
            found += _file_differences(file, model)
        else:
            found.append(f"it also {file.kind} {file.path}")
    found += [f"it has no change like the pilot's to {file.path}" for file in left.values()]
    lines, usual = (sum(file.lines for file in files) for files in (shape.files, pilot.files))
    if lines > max(usual * _TIMES_LARGER, usual + _LINES_MORE):
        found.append(f"it changes {lines:,} lines, and the pilot {usual:,}")
    return found


def _file_differences(file: FileShape, model: FileShape) -> Iterator[str]:
    if file.kind != model.kind:
        yield f"it {file.kind} {file.path}, and the pilot {model.kind} {model.path}"
        return
    if file.edits is None or model.edits is None:
        whose = file if file.edits is None else model
        yield f"the change to {whose.path} is too large or too varied to compare"
        return
    left = {edit.digest: edit for edit in model.edits}
    for edit in file.edits:
        if not (usual := left.pop(edit.digest, None)):
            yield f"only it {edit.words}"
        elif edit.is_partial:
            yield f"it {edit.words} in some places only"
        elif usual.is_at_top and not edit.is_at_top:
            yield f"it {edit.words} below the top of the file"
    yield from (f"only the pilot {edit.words}" for edit in left.values())


def _replacements(hunk: Hunk) -> Iterator[_Replacement]:
    """Blank lines do not count."""
    old, new = ([line for line in lines if line.strip()] for lines in (hunk.removed, hunk.added))
    if len(old) == len(new):
        for before, after in zip(old, new, strict=True):
            yield from _changed_words(before, after)
    elif old and new:
        yield from _changed_words("\n".join(old), "\n".join(new))
    else:
        yield _Replacement("\n".join(old), "\n".join(new), "\n".join(old))


def _changed_words(before: str, after: str) -> Iterator[_Replacement]:
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    if max(len(old), len(new)) > _MAX_TOKENS:
        yield _Replacement(before, after, before)
        return
    for tag, start, end, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
        went, came = "".join(old[start:end]), "".join(new[first:last])
        if tag == "insert":
            # New lines are an edit of their own, whether or not the next line changes too.
            yield from (_Replacement("", part, "") for part in came.rsplit("\n", 1) if part)
        elif tag != "equal":
            lead = "." if old[start - 1 : start] == ["."] else ""
            tail = old[end] if old[end : end + 1] in (["."], ["("]) else ""
            yield _Replacement(went, came, lead + went + tail)


def _edit(old: str, new: str) -> Edit:
    digest = hashlib.sha256(ascii((old, new)).encode()).hexdigest()[:16]
    if old and new:
        return Edit(digest, f"replaces {_quoted(old)} with {_quoted(new)}")
    return Edit(digest, f"removes {_quoted(old)}" if old else f"adds {_quoted(new)}")


def _quoted(text: str) -> str:
    text = text.strip() or text
    return repr(text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}…")


def _without_item(item: str) -> Callable[[str], str]:
    """Puts a placeholder for the item, and another for its file's name without the suffix."""
    stem = re.escape(PurePosixPath(item).stem or item)
    names = re.compile(rf"(?<![^\W_])(?:({re.escape(item)})|{stem})(?![^\W_])")
    return lambda text: names.sub(lambda found: ITEM if found[1] else "{name}", text)


def _whole(text: str) -> re.Pattern[str]:
    """Finds the text, but not as a part of a longer word."""
    start, end = (r"\b" if re.match(r"\w", char) else "" for char in (text[0], text[-1]))
    return re.compile(start + re.escape(text) + end)
