"""Lists the rules that agents get, and when."""

from board.rule_scope import described
from fleet.briefing.rules import RulesFile, read_rules
from fleet.doctor import Level
from fleet.git.command import Git
from fleet.text_files import read_text


async def rules_report(git: Git) -> tuple[Level, str]:
    rules = await read_rules(git, read_text)
    unused = (f"{path}: not given, as its front matter never applies it" for path in rules.unused)
    lines = "\n".join([*map(_line, rules.files), *unused, *rules.notices])
    return (
        "warning" if rules.notices else "ok",
        lines or "none. An AGENTS.md would go to every agent.",
    )


def _line(file: RulesFile) -> str:
    name = f"{file.path}, from {file.imported_by}" if file.imported_by else file.path
    return f"{name}: for {described(file.scope)}" if file.text else f"{name}: repeats other files"
