"""`fleet add` and `edit`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from board.cards import MAX_ATTACHMENT_BYTES, Attachment, Card, Spec
from board.errors import InvalidInput
from board.templates import DEFAULT_PILOTS, Template
from fleet import text_files
from fleet.api import Fleet
from fleet.api.templates import add_each
from fleet.cli.arguments import MAX_BODY_BYTES, read_body_file, read_file
from fleet.cli.import_report import report_import
from fleet.cli.options import CardId, complete_id
from fleet.cli.output import complain, say
from fleet.formatting import count, listed
from fleet.views.fields import FIELDS

NewId = Annotated[
    str | None,
    typer.Option("--id", metavar="ID", help="The card's id. By default it is made from the title."),
]
Body = Annotated[str | None, typer.Option(metavar="TEXT", help="What the agent needs to know.")]
BodyFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Read the body from a file. - is standard input."),
]
Group = Annotated[
    str | None, typer.Option(metavar="NAME", help="A name for cards to steer and review together.")
]
Each = Annotated[
    str | None,
    typer.Option(
        metavar="GLOB", help="Add a card for each tracked path, with it in place of {item}."
    ),
]
EachLine = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The same, for each line of a file. - is standard input."),
]
Pilot = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="How many of those go first, for the rest to learn from. By default 1."
    ),
]
Priority = Annotated[
    int | None, typer.Option(metavar="N", help="Cards with a higher priority start first.")
]
Model = Annotated[
    str | None, typer.Option(metavar="NAME", help="Use the model [models.NAME] from fleet.toml.")
]
Agent = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The agent's role: build, plan, or [agents.NAME] from fleet.toml."
    ),
]
BaseOption = Annotated[
    str | None,
    typer.Option(
        "--base", metavar="BRANCH", help="The branch to deliver it to, if not the usual one."
    ),
]
BestOf = Annotated[
    int | None, typer.Option(metavar="N", help="Run N agents on the card. One result is kept.")
]
Draft = Annotated[bool, typer.Option("--draft", help="Do not run the card until it is approved.")]
Review = Annotated[bool | None, typer.Option(help="Hold the work for your review before it lands.")]
After = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ID",
        help="A card that must land first, or DIR:ID for one of another repository. Repeatable.",
        autocompletion=complete_id,
    ),
]
Verify = Annotated[
    list[str] | None,
    typer.Option(metavar="CMD", help="A command that the work must pass. Repeatable."),
]
Accept = Annotated[
    list[str] | None,
    typer.Option(metavar="TEXT", help="A criterion, which the agent must answer. Repeatable."),
]
ChangesTests = Annotated[bool | None, typer.Option(help="Let the card change what tests expect.")]
Touches = Annotated[
    list[str] | None,
    typer.Option(
        metavar="GLOB",
        help="Paths that the card changes. Cards that overlap run one at a time. Repeatable.",
    ),
]
Attach = Annotated[
    list[str] | None,
    typer.Option(
        "--attach", metavar="FILE", help="An image, PDF or text file to show the agent. Repeatable."
    ),
]


async def add(
    title: Annotated[str | None, typer.Argument(metavar="[TITLE]", show_default=False)] = None,
    plan: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="Add or update the cards of a plan or a backlog. - is standard input.",
        ),
    ] = None,
    from_comments: Annotated[
        bool,
        typer.Option("--from-comments", help="Add a card for each TODO(fleet): or AI! comment."),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="With either of those, only show the cards.")
    ] = False,
    each: Each = None,
    each_line: EachLine = None,
    pilot: Pilot = None,
    card_id: NewId = None,
    body: Body = None,
    body_file: BodyFile = None,
    after: After = None,
    verify: Verify = None,
    accept: Accept = None,
    changes_tests: ChangesTests = None,
    touches: Touches = None,
    attachments: Attach = None,
    group: Group = None,
    priority: Priority = None,
    model: Model = None,
    agent: Agent = None,
    best_of: BestOf = None,
    base: BaseOption = None,
    review: Review = None,
    draft: Draft = False,
) -> None:
    """Add a card, and print its id. Or add one for each file, or all the cards of a plan."""
    given = _given(locals())
    if dry_run and not (plan or from_comments):
        raise InvalidInput("--dry-run shows an import.", "Add --from FILE, or --from-comments.")
    if title is None and not (plan or from_comments):
        raise InvalidInput(
            "The card has no title.", 'Say what to do: fleet add "TITLE", or --from FILE.'
        )
    spec = Spec(**{"title": "", **given})
    items = _items(each, each_line, pilot)
    has_options = spec != Spec("") or card_id or draft or items or (plan and from_comments)
    if (plan or from_comments) and has_options:
        option = "--from" if plan else "--from-comments"
        raise InvalidInput(
            f"{option} takes no other option.",
            "Put the settings in a plan file, or edit the cards.",
        )
    async with Fleet.open() as fleet:
        if plan:
            report_import(await fleet.add_plan(plan, dry_run=dry_run), dry_run=dry_run)
        elif from_comments:
            report_import(await fleet.add_comments(dry_run=dry_run), dry_run=dry_run)
        else:
            spec = replace(spec, attachments=_attachments(fleet, attachments))
            if items is None:
                say((await fleet.add(spec, card_id, draft=draft)).id)
            else:
                pilots = DEFAULT_PILOTS if pilot is None else pilot
                _report_group(await add_each(fleet, Template(spec, items, pilots, card_id, draft)))
        if not base and (elsewhere := await fleet.base_if_not_checked_out()):
            how = "base in the plan" if plan else "--base BRANCH"
            complain(
                f"Note: this goes to {elsewhere}, not to the branch that you are on. "
                f"To choose another, use {how}."
            )


async def edit(
    card_id: CardId,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="A new title.")] = None,
    new_id: Annotated[
        str | None,
        typer.Option("--id", metavar="ID", help="A new id. Only for a card that has not run yet."),
    ] = None,
    body: Body = None,
    body_file: BodyFile = None,
    after: After = None,
    verify: Verify = None,
    accept: Accept = None,
    changes_tests: ChangesTests = None,
    touches: Touches = None,
    attachments: Attach = None,
    group: Group = None,
    priority: Priority = None,
    model: Model = None,
    agent: Agent = None,
    best_of: BestOf = None,
    base: BaseOption = None,
    review: Review = None,
    draft: Draft = False,
) -> None:
    """Change a card.

    A repeatable option replaces its whole list, and an empty value clears it: --after ''
    """
    changes = {
        name: tuple(filter(None, value)) if isinstance(value, tuple) else value
        for name, value in _given(locals()).items()
    }
    if not (changes or draft or new_id is not None):
        raise InvalidInput("Nothing to change.", "`fleet edit --help` lists the options.")
    async with Fleet.open() as fleet:
        if attachments:
            changes["attachments"] = _attachments(fleet, attachments)
        say(f"Edited {(await fleet.edit(card_id, new_id=new_id, draft=draft, **changes)).id}.")


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Spec` that these options set."""
    options = {**options, "body": _body(options["body"], options["body_file"])}
    return {
        name: FIELDS[name].parse(options[name])
        for name in Spec.__dataclass_fields__
        if options.get(name) is not None
    }


def _items(glob: str | None, file: Path | None, pilots: int | None) -> str | list[str] | None:
    if glob is not None and file:
        raise InvalidInput("The items were given twice.", "Give --each or --each-line, not both.")
    if glob is None and not file and pilots is not None:
        raise InvalidInput("Only a template has pilots.", "Add --each GLOB, or --each-line FILE.")
    if not file:
        return glob
    if len(content := read_file(file, MAX_BODY_BYTES)) > MAX_BODY_BYTES:
        raise InvalidInput(
            f"{file} is larger than {MAX_BODY_BYTES // 1_000_000} MB.", "Is it the right file?"
        )
    return text_files.decode(content).split("\n")


def _report_group(added: list[Card]) -> None:
    """Print the ids on standard output, for scripts, and the rest on standard error."""
    if not added:
        complain("Every item has its card already.")
        return
    say("\n".join(card.id for card in added))
    complain(f"Added {count(len(added), 'card')} to the group {added[0].spec.group}.")
    if added[0].is_pilot and added[-1].is_follower:
        pilots = [card.id for card in added if card.is_pilot]
        complain(f"The others wait for {listed(pilots)}, and learn from that work and its review.")
        complain(f"To see it before they start: fleet run {' '.join(pilots)}")


def _attachments(fleet: Fleet, paths: list[str] | None) -> tuple[Attachment, ...]:
    files = map(Path, filter(None, paths or ()))
    return tuple(
        fleet.attachment(file.name, read_file(file, MAX_ATTACHMENT_BYTES)) for file in files
    )


def _body(text: str | None, file: Path | None) -> str | None:
    if file is None:
        return text
    if text is not None:
        raise InvalidInput("The body was given twice.", "Give --body or --body-file, not both.")
    return read_body_file(file)
