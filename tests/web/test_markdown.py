import pytest

from fleet.web.markdown import plain, rendered


@pytest.mark.parametrize(
    ("source", "inside"),
    [
        ("**a** `<b>`", [["strong", {}, "a"], " ", ["code", {}, "<b>"]]),
        ("<img src=x onerror=y>", ["<img src=x onerror=y>"]),
        ("[a](javascript:b)", ["[a](javascript:b)"]),
        ("[a](/b/other/add)", ["a", " (/b/other/add)"]),
        ('"--force"', ['"--force"']),
    ],
)
def test_text_stays_text(source, inside):
    ((tag, _, *children),) = rendered(source)
    assert (tag, [each for each in children if each]) == ("p", inside)


def test_an_image_is_only_a_link():
    ((_, _, (tag, attributes, label)),) = rendered("![chart](https://example.com/a.png)")
    assert (tag, attributes["href"], label) == ("a", "https://example.com/a.png", "chart")


def test_a_summary_on_one_line_has_no_marks():
    assert plain("# Done\n\n- **one**\n- `two`") == "Done one two"
