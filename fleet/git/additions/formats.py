"""Chooses a file's outline by its name. A file of any other kind has no entries."""

import re
from functools import partial

from fleet.git.additions import code, dependencies, prose, toml, yaml
from fleet.git.additions.entry import Outline

# A plain .txt file may as well be data.
_PROSE = re.compile(
    r".*\.(md|markdown|rst)|(.*/)?(authors|change(s|log)|contributors|history|news|readme)(\.txt)?"
)
# A tool writes these, and the lines of one depend on one another.
_GENERATED = re.compile(r"(.*[-_./])?(lock|shrinkwrap)\.(json|ya?ml|toml)|(.*/)?pylock\..*toml")
_OUTLINES: dict[str, Outline] = {
    _PROSE.pattern: prose.outline,
    r".*\.jsonc?": code.json_outline,
    r".*\.toml": toml.outline,
    r".*\.ya?ml": yaml.outline,
    r".*(requirements|constraints)([^/]*|/[^/]+)\.(txt|in)": dependencies.requirements,
    r"(.*/)?go\.mod": dependencies.go_modules,
}


def is_prose(path: str) -> bool:
    return bool(_PROSE.fullmatch(path.lower()))


def outline_for(path: str) -> Outline | None:
    if _GENERATED.fullmatch(path.lower()):
        return None
    if language := code.known_language(path):
        return partial(code.outline, language)
    return next(
        (each for name, each in _OUTLINES.items() if re.fullmatch(name, path.lower())), None
    )
