"""The files that a card names come with its prompt."""

import pytest

from board.cards import Spec
from fleet.briefing.named_files import named_paths
from fleet.briefing.symbols import Symbols


def test_short_files_come_with_a_card_that_names_them_or_their_symbols(project):
    files = {"short.py": "LIMIT = 1\n", "long.py": "x = 'padding'\n" * 400}
    project.commit(files | {"dates.py": "def week_of(day): ...\n"})
    project.add("a", "--body", "Change short.py and long.py, add absent.py, and mend week_of.")
    project.fleet("run")
    opening = project.server.requests[0]["messages"][1]["content"]
    assert "short.py holds this, before your change:\n```\nLIMIT = 1\n```" in opening
    assert "dates.py holds this" in opening and "padding" not in opening


@pytest.mark.parametrize(
    ("spec", "paths"),
    [
        (Spec("Mend load_all, then getUser"), ["io.py", "user.js"]),
        (Spec("Mend `run`"), ["io.py"]),
        (Spec("Mend it", body="It fails in io.run(1)."), ["io.py"]),
        (Spec("Mend load_all", verify=("pytest test_io.py::test_a",)), ["test_io.py", "io.py"]),
        (Spec("Mend load_all in io.py, as new.py does"), ["io.py", "new.py"]),
        (Spec("Run it, and let it run on"), []),
        (Spec("Mend main() and to_text()"), []),
    ],
)
def test_a_card_names_a_symbol_only_if_it_is_written_as_code_and_has_one_definition(spec, paths):
    outline = {
        "io.py": Symbols(["load_all", "run", "main"], ["to_text"], []),
        "user.js": Symbols(["getUser", "main"], [], []),
        "test_io.py": None,
    }
    assert named_paths(spec, outline, inherited={"new.py"}) == paths
