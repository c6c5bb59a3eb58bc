"""Where the config's files are, and the one setting that is read without building the schema."""

import tomllib
from contextlib import suppress
from pathlib import Path

import platformdirs

from board.errors import FleetError
from board.pasted_text import parse_pasted
from fleet.text_files import read_text

FILE_NAME = "fleet.toml"


def config_files(checkout: Path | None) -> list[Path]:
    """The files that exist. A later one overrides an earlier one."""
    paths = [platformdirs.user_config_path("fleet") / "config.toml"]
    paths += [checkout / FILE_NAME] if checkout else []
    return [path for path in paths if path.exists()]


def reviews_after(checkout: Path) -> bool:
    """`Config.reviews_after`, for `fleet list`, which must be quick and survive a broken config."""
    review = None
    for path in filter(Path.is_file, config_files(checkout)):
        with suppress(FleetError, ValueError, RecursionError):
            table = parse_pasted(read_text(path), tomllib.loads, tomllib.TOMLDecodeError)
            review = {key.lower(): value for key, value in table.items()}.get("review", review)
    return str(review).strip().lower() == "after"
