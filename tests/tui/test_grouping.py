"""A group on the board, by real key presses."""

import pytest

from tests.api.test_alike import migrate


@pytest.fixture
def migrated(project):
    migrate(project, "after")
    project.fleet("approve", "port-a-py")
    project.fleet("run")


@pytest.mark.usefixtures("migrated")
async def test_a_group_is_one_tile_that_opens_and_approves_its_cards_that_are_alike(board):
    async with board() as person:
        await person.sees("Port {item}", "4/4 landed", "1 odd", "2 alike")
        assert "port-b-py" not in person.screen
        await person.press("enter")
        await person.sees("port-b-py", "esc goes back", "only the pilot adds '# SPDX: MIT'")
        assert person.app.screen.selected_id == "port-d-py"
        await person.press("escape", "Y")
        await person.sees("Approve 2 cards", "stay: port-d-py")
        await person.press("y")
        await person.sees("3 approved")
        await person.press("n")
        assert person.app.screen.selected_id == "port-d-py"
