"""The five tools that work on a worktree."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp_types import ImageContent

from mcp_servers import images, paging
from mcp_servers.builtin import image_block, make_server
from mcp_servers.encoding import Encoding
from mcp_servers.errors import ToolFailure
from mcp_servers.sandbox.launcher import Launcher
from mcp_servers.text import printable
from mcp_servers.workspace import editing, placeholders, plain_files, searching, syntax
from mcp_servers.workspace.commands import Commands
from mcp_servers.workspace.paths import locate

_MAX_FILE_BYTES = 50_000_000
_BINARY_CHECK_CHARS = 8000  # git looks for a NUL this far


class _BinaryFile(ToolFailure):
    pass


@dataclass(frozen=True)
class WorkspaceTools:
    # Called for each tool call, because `setup` may replace the launcher.
    _launcher: Callable[[], Launcher]
    _max_result_chars: int
    # Whether a change to this path would be committed.
    _would_commit: Callable[[str], Awaitable[bool]] | None = None
    _commands: Commands | None = None
    _warned: set[Path] = field(default_factory=set, init=False)
    # For each file whose syntax the agent has broken and not yet mended, its text before that.
    _unbroken: dict[Path, str] = field(default_factory=dict, init=False)

    def server(self) -> MCPServer:
        return make_server(
            "workspace",
            read_only=[self.read, self.search],
            mutating=[self.write, self.edit, (self._commands or Commands(self._launcher)).bash],
        )

    async def read(
        self, path: str, offset: int = 1, limit: int = paging.PAGE_LINES
    ) -> str | ImageContent:
        """Read a file from line `offset`, see an image, or list a folder."""
        with self._located(path) as file:
            content = None if file.is_dir() else _content(path, file)
            if content and (media_type := images.media_type(content)):
                return image_block(content, media_type)
            text = _listing(file) if content is None else _decode(path, content)[0]
        return paging.page(
            printable(text).replace("\r\n", "\n"), offset, limit, self._max_result_chars
        )

    async def search(
        self,
        pattern: str = "",
        path: str = ".",
        glob: str = "",
        ignore_case: bool = False,
        context: int = 0,
    ) -> str:
        """Find the lines that match a regular expression, with `context` lines around each.
        `glob`: which files, such as *.py. With no pattern, list those files."""
        with self._located(path) as target:
            if not target.exists():
                raise ToolFailure(f"No such path: {path}. Leave it out to search everywhere.")
        if (where := self._in_project(target)) is None:
            raise ToolFailure(f"{path} is outside the project. Use bash to search it.")
        return await searching.search(
            self._launcher(), pattern, where, glob, ignore_case=ignore_case, context=context
        )

    async def write(self, path: str, content: str) -> str:
        """Create a file, or replace it whole."""
        with self._located(path, to_change=True) as file:
            before, encoding = "", Encoding()
            with suppress(_BinaryFile):  # a binary file is replaced, and its encoding is not kept
                before, encoding = _load(path, file) if file.exists() else (before, encoding)
            # In a reply that is held to JSON, Python's triple quotes come out as an empty string.
            if before.strip() and not content:
                raise ToolFailure(
                    f"Not changed: `content` is empty, and {path} would lose all its text. "
                    "Call edit with only the lines that change. To empty the file, use bash."
                )
            after = editing.rewrite(before, content)
            _refuse_a_placeholder(before, after)
            if file.exists() and plain_files.read(file) == _encode(after, encoding):
                return f"Nothing changed: {path} already held exactly this."
            plain_files.write(file, _encode(after, encoding))
        warning = self._loss_warning(file, before, after)
        return f"Wrote {path}. {warning}{await self._advice(file, before, after)}".rstrip()

    async def edit(self, path: str, old: str, new: str) -> str:
        """Replace the text `old` with `new`. Copy `old` exactly, with enough lines to be unique."""
        with self._located(path, to_change=True) as file:
            before, encoding = _load(path, file)
            after = editing.replace_once(before, old, new)
            _refuse_a_placeholder(before, after)
            plain_files.write(file, _encode(after, encoding))
        now = printable(editing.changed_part(before, after))
        advice = await self._advice(file, before, after)
        return f"Edited {path}. It now reads, {now}\n{advice}".rstrip()

    def _loss_warning(self, file: Path, before: str, after: str) -> str:
        """Given once for a file: a second would talk the model out of putting the lines back."""
        if file in self._warned or not (lost := printable(editing.lost_lines(before, after))):
            return ""
        self._warned.add(file)
        return f"These lines are gone from it:\n{lost}\nTo keep them, write old and new together. "

    async def _advice(self, file: Path, before: str, after: str) -> str:
        path = self._in_project(file)
        before = self._unbroken.pop(file, before)
        if error := syntax.newly_broken(path or file.name, printable(before), printable(after)):
            self._unbroken[file] = before
            return f"Its syntax is broken: {error}\nMend that next."
        if path and self._would_commit and not await self._would_commit(path):
            return "It will not be committed: git ignores it, or it is generated."
        return ""

    def _in_project(self, file: Path) -> str | None:
        """The path from the project's root. None for a file in $TMPDIR."""
        root = self._launcher().spec.worktree
        return str(file.relative_to(root)) if file.is_relative_to(root) else None

    @contextmanager
    def _located(self, path: str, *, to_change: bool = False) -> Iterator[Path]:
        try:
            yield locate(self._launcher(), path, to_change=to_change)
        except OSError as error:
            raise ToolFailure(f"{path}: {error.strerror}. Check the path with read.") from error


def _refuse_a_placeholder(before: str, after: str) -> None:
    if found := placeholders.find(before, after):
        raise ToolFailure(
            f"Not changed: `{printable(found.line)}` would be written as it is, and these lines "
            f"would be lost:\n{printable(editing.first_few(found.lost))}\n"
            "Call edit with only the lines that change. To delete code, leave that remark out."
        )


def _load(path: str, file: Path) -> tuple[str, Encoding]:
    return _decode(path, _content(path, file))


def _content(path: str, file: Path) -> bytes:
    if not file.exists():
        raise ToolFailure(
            f"No such file: {path}. Find the right one with search, or create it with write."
        )
    if not file.is_file():  # reading a pipe would hang every card
        raise ToolFailure(f"{path} is not a file. Give a file's path, with its name.")
    if file.stat().st_size > _MAX_FILE_BYTES:
        raise ToolFailure(f"{path} is too large for this tool. Use search or bash on it.")
    return plain_files.read(file)


def _decode(path: str, content: bytes) -> tuple[str, Encoding]:
    encoding = Encoding.of(content)
    text = encoding.decode(content)
    # If the text does not give the same bytes back, an edit would damage the rest of the file.
    if "\0" in text[:_BINARY_CHECK_CHARS] or encoding.encode(text) != content:
        raise _BinaryFile(f"{path} is a binary file of {len(content):,} bytes. Use bash on it.")
    return text, encoding


def _encode(text: str, encoding: Encoding) -> bytes:
    try:
        return encoding.encode(text)
    except UnicodeEncodeError as error:
        raise ToolFailure(
            f"Not changed: the file is in {encoding.codec}, which has no {text[error.start]!r}. "
            "Write it as an escape, or do without it."
        ) from None


def _listing(folder: Path) -> str:
    return "\n".join(name for name in plain_files.names_in(folder) if name.rstrip("/") != ".git")
