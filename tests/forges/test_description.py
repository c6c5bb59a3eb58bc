"""Where fleet's text goes in a description, and what it leaves alone."""

import re

import pytest

from fleet.delivery.pull_requests.description import with_part


def shown(description):
    return " ".join(re.sub(r"(?s)<!--.*?-->", "", description).split())


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("", "SUMMARY"),
        ("- [ ] Signed", "SUMMARY - [ ] Signed"),
        (
            "## Why\n## What was tested\n## What\n",
            "## Why ## What was tested TESTS ## What SUMMARY",
        ),
        ("# Type of changes\r\n# Description\r\nx", "# Type of changes # Description SUMMARY x"),
        ("**Test plan**\nx", "SUMMARY **Test plan** TESTS x"),
        ("<!--\n# Summary\n-->\n```\n# test\n```", "SUMMARY ``` # test ```"),
    ],
)
def test_a_template_is_filled_in_once(template, expected):
    def filled(text):
        return with_part(with_part(text, "tests", "TESTS"), "summary", "SUMMARY")

    assert shown(once := filled(template)) == expected and filled(once) == once


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda text: f"Above\n\n{text}\n\nBelow", "Above NEW Below"),
        (lambda text: text.replace("\n", "\r\n"), "NEW"),
        (lambda text: text.replace("OLD", "OLD, I think"), "NEW OLD, I think"),
        (lambda text: text.rpartition("\n")[0], "NEW OLD"),
        (lambda _: "All mine", "NEW All mine"),
    ],
)
def test_what_a_person_wrote_stays(edit, expected):
    edited = edit(with_part("", "summary", "OLD"))
    assert shown(with_part(with_part(edited, "summary", "NEXT"), "summary", "NEW")) == expected
