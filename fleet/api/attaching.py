"""Stores the files that a person attaches to a card, in the form that its agent is shown."""

import io
import logging
import time
from pathlib import Path

from board.cards import MAX_ATTACHMENT_BYTES, Attachment
from board.errors import InvalidInput
from fleet import text_files
from fleet.formatting import one_line
from fleet.project import Project
from mcp_servers import images
from mcp_servers.errors import ToolFailure
from mcp_servers.hub.output_store import NAME_START, OutputStore
from mcp_servers.text import encodable

_MAX_PAGES = 500
_HELD_DAYS = 30
_KINDS = "Attach a PNG, JPEG, GIF or WebP image, a PDF or a text file."


def keep(project: Project, name: str, content: bytes) -> Attachment:
    name, outputs = one_line(encodable(name), 200), OutputStore(project.outputs)
    if len(content) > MAX_ATTACHMENT_BYTES:
        raise InvalidInput(
            f"{name} is over {MAX_ATTACHMENT_BYTES // 10**6} MB.", "Attach a smaller file."
        )
    if images.media_type(content):
        try:
            return Attachment(name, outputs.keep_image(content).path)
        except ToolFailure as failure:
            raise InvalidInput(f"Cannot attach {name}: {failure}.", _KINDS) from None
    text = _pdf_text(name, content) if content.startswith(b"%PDF-") else text_files.decode(content)
    if "\0" in text or not text.strip():
        raise InvalidInput(f"{name} holds no text, and is no image that fleet can read.", _KINDS)
    return Attachment(name, outputs.keep(text.rstrip()))


def _pdf_text(name: str, content: bytes) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it would print each flaw that it mends
    try:
        pages = pypdf.PdfReader(io.BytesIO(content)).pages
        if len(pages) <= _MAX_PAGES:
            return "\n\n".join(page.extract_text() for page in pages).replace("\0", "")
    except Exception as error:  # pypdf raises built-in errors too, for a damaged file
        raise InvalidInput(
            f"Cannot read the PDF {name}: {error}", "Save it again, with no password."
        ) from error
    raise InvalidInput(f"{name} has over {_MAX_PAGES} pages.", "Attach the pages that matter.")


def content_of(project: Project, path: str) -> bytes | None:
    """A stored attachment, or an image that an agent was shown."""
    return OutputStore(project.outputs).content(path)


def hold(project: Project, attachment: Attachment) -> None:
    """Keep `fleet gc` from a file that is in a form, and on no card yet."""
    _held(project).mkdir(exist_ok=True)
    (_held(project) / attachment.path.removeprefix(NAME_START)).touch()


def still_held(project: Project) -> list[str]:
    """The paths that `hold` was given lately. Older ones are let go."""
    for mark in list(_held(project).glob("*")):
        if time.time() - mark.stat().st_mtime > _HELD_DAYS * 86_400:
            mark.unlink()
    return [NAME_START + mark.name for mark in _held(project).glob("*")]


def _held(project: Project) -> Path:
    return project.board_folder / "uploads"
