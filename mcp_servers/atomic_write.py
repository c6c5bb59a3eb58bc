"""Writing a file so that no crash or full disk can leave half of it."""

import secrets
import shutil
from pathlib import Path


def write_atomically(file: Path, content: bytes) -> None:
    temporary = file.with_name(f".fleet-{secrets.token_hex(6)}")
    try:
        with temporary.open("wb") as stream:
            if file.exists():  # set the mode first: the content may be private
                shutil.copymode(file, temporary)
            stream.write(content)
        temporary.replace(file)
    finally:
        temporary.unlink(missing_ok=True)
