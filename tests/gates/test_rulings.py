"""What the review rules find in a diff, and what follows for the card."""

import subprocess

import pytest

from board.cards import Work
from board.evidence import REVIEW_REQUESTED, Finding, Severity
from fleet.config.schema import Config
from fleet.gates import weakened_tests
from fleet.gates.review_rules import ReviewRules
from fleet.gates.rulings import rule_on
from fleet.git.patch import Patch
from fleet.project import Project
from mcp_servers.redaction import Redactor

TESTS = "def test_one():\n    pass\n\n\ndef test_two():\n    pass\n"
CHANGES = {
    "true": ("no_change", "it changed nothing"),
    "echo >> fleet.toml": ("protected_path", "protected paths: fleet.toml"),
    "mkdir -p .github/workflows; touch .github/workflows/ci.yml": ("protected_path", "ci.yml"),
    "mv .mcp.json harmless": ("protected_path", ".mcp.json"),
    "rm tests/test_a.py": ("deleted_test", "deletes tests"),
    "mv tests/test_a.py tests/old_a.py": ("deleted_test", "tests/test_a.py"),
    "sed -i 1,4d tests/test_a.py": ("deleted_test", "test_one"),
    "sed -i '1i @pytest.mark.skip' tests/test_a.py": ("skipped_test", "skips tests"),
    "sed -i s/it/it.skip/ a.test.js": ("skipped_test", "a.test.js"),
    "echo 'collect_ignore = [1]' > conftest.py": ("skipped_test", "conftest.py"),
    "printf 'ghp_%036d' 7 > 'odd \"name'": ("secret", 'secret to: odd "name'),
    "echo A=1 > .env": ("secret", ".env"),
    "head -c 6000000 /dev/zero > blob": ("huge_file", "blob (6 MB)"),
    "mv tests/test_a.py tests/test_b.py": None,
    "sed -i s/pass/assert\\ 1/ tests/test_a.py": None,
    "head -2 tests/test_a.py > tests/test_c.py; sed -i 1,4d tests/test_a.py": None,
    "printf 'Heading\\n=======\\n' > notes.py": None,
}


async def test_what_the_rules_find(tmp_path):
    def commit(script):
        line = f"{script}; git add -A; git commit -qm. --allow-empty; git rev-parse HEAD"
        return subprocess.check_output(line, shell=True, cwd=root, text=True).strip()

    (root := tmp_path / "project" / "tests").mkdir(parents=True)
    (root / "test_a.py").write_text(TESTS)
    root = root.parent
    base = commit("git init -q; echo \"it('works', f)\" > a.test.js; echo {} > .mcp.json")
    repository = Project(root, root / ".git").repository
    rules = ReviewRules(Config().workspace.protect, Redactor())
    for script, expected in CHANGES.items():
        patch = await Patch.of(
            repository, Work(base, commit(f"git reset -q --hard {base}; {script}"))
        )
        found = [*weakened_tests.findings(patch.files, patch.files), *rules.findings(patch)]
        assert [each.kind for each in found] == list(expected or ())[:1], script
        assert all(expected[1] in each.text for each in found), script
        assert all((each.severity is Severity.HOLD) == (each.kind == "secret") for each in found)
        assert not patch.with_markers(()), script


@pytest.mark.parametrize(
    ("severity", "reviews_after", "is_held"),
    [
        (Severity.FLAG, False, False),
        (Severity.FLAG, True, False),
        (Severity.REVIEW, False, True),
        (Severity.REVIEW, True, False),
        (Severity.HOLD, False, True),
        (Severity.HOLD, True, True),
    ],
)
def test_a_finding_holds_the_card_or_else_flags_it(severity, reviews_after, is_held):
    ruling = rule_on([Finding("kind", "why", severity)], reviews_after=reviews_after)
    assert (ruling.reason, ruling.flag_texts) == (("why", ()) if is_held else (None, ("why",)))
    assert not ruling.is_flawless


def test_a_requested_review_holds_work_that_has_no_flaw():
    ruling = rule_on([REVIEW_REQUESTED], reviews_after=True)
    assert ruling.reason and ruling.is_flawless
    assert rule_on([], reviews_after=False).reason is None
