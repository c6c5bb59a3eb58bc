"""`fleet add --each`: a template's cards go on the board, all or none."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from board.cards import Card, Spec
from board.store.reader import Reader
from board.templates import DEFAULT_PILOTS, Template
from fleet.api import links
from fleet.api.bases import check_bases, default_base, pin_base
from fleet.api.open_board import OpenBoard
from fleet.git.base import Base
from fleet.project import Project


async def add_each(fleet: OpenBoard, template: Template) -> list[Card]:
    """Returns the cards that were missing, pilots first."""
    spec = template.spec
    fleet.check_names(spec.model, spec.agent)
    async with fleet.store.write() as tx:
        await pin_base(fleet.project, tx)
        spec = await links.separated(tx, spec, fleet.folder)
        spec = replace(spec, after=tuple(dict.fromkeys(await tx.exact_ids(spec.after))))
        await check_bases(fleet.project, tx, [Card(spec.title, spec)])
        is_glob = isinstance(template.each, str)
        tracked = await files_on(fleet.project, tx, spec.base) if is_glob else []
        added = await tx.add_all(replace(template, spec=spec).missing(await tx.cards(), tracked))
        return await links.follow(fleet.project, tx, added)


async def add_from_fields(fleet: OpenBoard, values: Mapping[str, Any]) -> list[Card]:
    """The same, for the values of a form's fields, `each` among them."""
    spec = {"title": "", **values}
    each, pilots = spec.pop("each"), spec.pop("pilot", DEFAULT_PILOTS)
    start, draft = spec.pop("id", None), bool(spec.pop("draft", False))
    return await add_each(fleet, Template(Spec(**spec), each, pilots, start, draft))


async def files_on(project: Project, store: Reader, base_name: str | None) -> list[str]:
    """The paths that are committed on a base. None stands for the default base."""
    name = base_name or await default_base(project, store)
    base = await Base.named(project.repository, name, is_default=not base_name)
    listing = ("ls-tree", "-r", "-z", "--full-tree", "--name-only", await base.tip())
    return list(await project.repository.git.fields(*listing))
