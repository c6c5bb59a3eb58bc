"""Prints a group: its row, and the cards that need a look."""

from fleet.cli.output import badge, indented, say
from fleet.formatting import count, one_line
from fleet.views.groups import GroupView

_MAX_CARDS = 10


def show_group(group: GroupView, width: int = 0, *, with_steps: bool = False) -> None:
    say(f"{group.id:<{width}}  ", badge(group), f"  {group.title}  ({group.in_brief})")
    shown = group.to_look_at[:_MAX_CARDS]
    longest = max([width - 2, *(len(view.id) for view in shown)])
    for view in shown:
        say(f"  {view.id:<{longest}}  ", badge(view), ("  pilot" * view.is_pilot, "dim"))
        if view.reason:
            say((indented(one_line(view.reason, 300), 6), "dim"))
        if with_steps and view.next_step:
            say(indented(view.next_step, 6))
    if (more := len(group.to_look_at) - _MAX_CARDS) > 0:
        say((f"  and {count(more, 'more card')}: fleet list --group {group.name}", "dim"))
    if group.reason:
        say((f"  {group.reason}", "dim"))
