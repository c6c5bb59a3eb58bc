"""Turning a file's bytes into text, and that text back into the same bytes."""

from dataclasses import dataclass
from typing import Self

# Each further code page, Windows-1251 for one, makes chardet misread short Western files.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp932"),
)
_BOM = "\ufeff"
_CONTROLS = bytes(range(9))


@dataclass(frozen=True, slots=True)
class Encoding:
    codec: str = "utf-8"
    bom: bytes = b""

    @classmethod
    def of(cls, content: bytes) -> Self:
        if _is_plain_utf8(content):
            return cls()
        import chardet  # slow to load and to run, and most files do not need it

        codec = chardet.detect(
            content, max_bytes=len(content) + 1, include_encodings=_CANDIDATES, compat_names=False
        )["encoding"]
        # To write the file back, we need more than a name that can read it.
        match codec:
            case "utf-8-sig":
                return cls("utf-8", _BOM.encode())
            case "utf-16" | "utf-32":
                ordered = f"{codec}-le" if content.startswith(b"\xff") else f"{codec}-be"
                return cls(ordered, _BOM.encode(ordered))
            case "utf-16-le" | "utf-16-be":
                return cls(codec)
        # ASCII fits every other codec, and text that is added to it should be UTF-8.
        return cls(codec) if codec and not content.isascii() else cls()

    def decode(self, content: bytes) -> str:
        return content.removeprefix(self.bom).decode(self.codec, self._errors)

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec, self._errors)

    @property
    def _errors(self) -> str:
        """Stray bytes are kept as surrogates, which UTF-16 and UTF-32 do not allow."""
        return "replace" if self.codec.startswith(("utf-16", "utf-32")) else "surrogateescape"


def _is_plain_utf8(content: bytes) -> bool:
    """UTF-16 with no byte order mark may be valid UTF-8 too, but has NULs or other controls."""
    try:
        has_bom = content.decode().startswith(_BOM)
    except UnicodeDecodeError:
        return False
    return not has_bom and len(content.translate(None, _CONTROLS)) == len(content)
