"""Finding in vLLM's output why it died.

The cause is raised in an engine or a worker. Each process above it then prints a long traceback
of its own, so the last lines say only that the engine did not start.
"""

import re
from collections import deque

_MOST_ERRORS = 5
_LINES_PER_ERROR = 4
_TAIL_LINES = 15
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LINE = re.compile(
    r"(?:\((?P<process>[^()]*pid=\d+)\) ?)?"
    r"(?:(?P<level>[A-Z]+) \d\d-\d\d [\d:.]+ \[\S+\] ?)?"
    r"(?:\[rank\d+\]: ?)?"
    r"(?P<text>.*)"
)
_EXCEPTION = re.compile(r"[\w.]*(Error|Exception): |vllm[\w ]*: error: ")
_TRACEBACK = re.compile(r"Traceback |\s*File \"|During handling |The above exception ")


class ErrorLog:
    def __init__(self) -> None:
        self._tail: deque[str] = deque(maxlen=_TAIL_LINES)
        self._errors: dict[str, list[str]] = {}
        self._open: tuple[tuple[str, str], list[str]] | None = None

    def add(self, line: str) -> None:
        parts = _LINE.match(_COLOUR.sub("", line))
        assert parts
        source, text = (parts["process"], parts["level"]), parts["text"]
        self._tail.append(text)
        if _EXCEPTION.match(text) and parts["level"] not in ("DEBUG", "INFO", "WARNING"):
            self._open = source, self._begin_error(text)
        elif self._open and self._open[0] == source and text and not _TRACEBACK.match(text):
            self._continue_error(self._open[1], text)
        else:
            self._open = None

    def forget_errors(self) -> None:
        """For errors that the server has outlived."""
        self._errors.clear()

    def lines(self) -> list[str]:
        """Each distinct exception, in the order raised. If there was none, the last lines."""
        return [line for error in self._errors.values() for line in error] or list(self._tail)

    def _begin_error(self, text: str) -> list[str]:
        lines = [text]
        # Every worker reports the same error, with numbers of its own.
        self._errors.setdefault(re.sub(r"\d+", "", text), lines)
        if len(self._errors) > _MOST_ERRORS:
            del self._errors[next(iter(self._errors))]
        return lines

    @staticmethod
    def _continue_error(lines: list[str], text: str) -> None:
        if len(lines) < _LINES_PER_ERROR:
            lines.append(text)
