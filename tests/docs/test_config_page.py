"""docs/configuration.md says what the config's declarations say."""

import pytest

from scripts.config_docs import PAGE, with_current_tables

CURRENT = PAGE.read_text("utf-8")


def test_the_tables_are_up_to_date():
    assert with_current_tables(CURRENT) == CURRENT, "Run scripts/config_docs.py"


def test_a_stale_row_is_written_again():
    stale = CURRENT.replace("| `retries` |", "| `tries` |")
    assert stale != CURRENT and with_current_tables(stale) == CURRENT


def test_a_section_with_no_heading_is_refused():
    with pytest.raises(ValueError, match=r"needs the heading \[budget\]"):
        with_current_tables(CURRENT.replace("## [budget]", "## Budget"))
