"""JUnit XML, as Maven, Gradle and many others write it."""

from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fleet.test_results.cases import Case, CaseState
from fleet.test_results.frameworks import Framework, Traces

PREFIX = "junit-"
# Where the build tools put their reports, by the file that shows that a project uses them.
USUAL_PLACES = {
    "pom.xml": ["**/target/surefire-reports/TEST-*.xml", "**/target/failsafe-reports/TEST-*.xml"],
    "*.gradle*": ["**/build/test-results/**/*.xml"],
}


def elements(report: str) -> Iterator[tuple[Element, CaseState, str]]:
    """Each test, with its state and its message."""
    for element in ElementTree.fromstring(report).iter("testcase"):
        if faults := [*element.findall("failure"), *element.findall("error")]:
            yield element, CaseState.FAILED, faults[0].text or faults[0].get("message", "")
        else:
            is_skipped = element.find("skipped") is not None
            yield element, CaseState.SKIPPED if is_skipped else CaseState.PASSED, ""


def _read(traces: Traces) -> Iterator[Case]:
    for report in traces.named(PREFIX):
        for element, state, message in elements(report):
            group = element.get("classname") or element.get("file", "")
            yield Case("junit", group, element.get("name", ""), state, message)


JUNIT = Framework("junit", (".java", ".kt", ".groovy", ".scala"), _read)
