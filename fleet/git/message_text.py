"""Keeps a model's text from acting as anything but text in a commit message."""

import re

from fleet.formatting import escape_controls

# Lines that git or a forge would read as a trailer, a comment, or the end of the message.
_ACTIVE_LINE = re.compile(
    r"^(?=[^\S\n]*(?:\w+(?:-\w+)+[^\S\n]*:|BREAKING CHANGE:|Cc:|Index: |diff -|---|#))",
    re.IGNORECASE | re.MULTILINE,
)
# The words by which GitHub, GitLab and Gitea close or reopen an issue.
_CLOSES_AN_ISSUE = re.compile(
    r"\b((?:clos|fix|resolv|implement|reopen)(?:e|es|ed|s|ing)?\b:?\s*(?:issues?\s*)?)"
    r"(?=[(\[<]?(?:[\w./-]*[#!]\d|[A-Z]\w*-\d|https?://))",
    re.IGNORECASE,
)
_SKIPS_CI = re.compile(
    r"\[([^\]\n]*\b(?:skip|no)[ _-]\w+[^\]\n]*|\w+[ _-]skip)\]|\*{3}(NO_CI)\*{3}", re.I
)
_AUTOSQUASH = re.compile(r"^(fixup|squash|amend)!")


def as_body(text: str) -> str:
    return _ACTIVE_LINE.sub("> ", without_keywords(escape_controls(text).strip()))


def as_subject(title: str, *, by_model: bool) -> str:
    """A person's own title may close an issue on purpose."""
    text = _AUTOSQUASH.sub(r"\1:", without_keywords(title)) if by_model else title
    return re.sub(r"(?i)^(?=\s*Fleet-\w+:)", "> ", escape_controls(text))


def without_keywords(text: str) -> str:
    """The text, reworded so that it closes no issue and skips no CI run."""
    text = _CLOSES_AN_ISSUE.sub(lambda found: f"{found[1].rstrip()} ref. ", text)
    return _SKIPS_CI.sub(lambda found: f"({found[1] or found[2]})", text)
