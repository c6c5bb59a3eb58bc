"""A run as JUnit XML: one test case for each card."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from board.cards import State
from fleet.formatting import escape_controls
from fleet.views import CardView


def as_junit(cards: Sequence[CardView], outputs: Mapping[str, str], error: str | None) -> str:
    """`outputs` holds what each failed card's last check printed."""
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="fleet")
    for view in cards:
        card = view.card
        name, time = _text(f"{card.id}: {card.spec.title}"), f"{card.progress.effort.seconds:.3f}"
        case = SubElement(suite, "testcase", classname="fleet", name=name, time=time)
        if card.state is State.FAILED:
            failure = SubElement(case, "failure", message=_text(view.reason or "failed"))
            failure.text = _text(outputs.get(card.id, ""))
        elif card.state is State.DONE:
            lines = [f"{view.verdict}, {view.stage}", card.branch.summary]
            lines += [each.in_full for each in view.findings]
            SubElement(case, "system-out").text = _text("\n".join(filter(None, lines)))
        else:
            SubElement(
                case, "skipped", message=_text(": ".join(filter(None, [view.stage, view.reason])))
            )
    if error:
        case = SubElement(suite, "testcase", classname="fleet", name="the run", time="0")
        SubElement(case, "error", message=_text(error.partition("\n")[0])).text = _text(error)
    kinds = Counter(result.tag for case in suite for result in case)
    counts = {"failures": kinds["failure"], "errors": kinds["error"], "skipped": kinds["skipped"]}
    for element in (root, suite):
        element.attrib |= {key: str(n) for key, n in {"tests": len(suite), **counts}.items()}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _text(text: str) -> str:
    """XML cannot hold U+FFFE, U+FFFF or most control characters, even as entities."""
    return re.sub("[\ufffe\uffff]", "\ufffd", escape_controls(text))
