import pytest

RUNNER = """\
for test in tests/*.sh; do
  if sh "$test"; then echo "ok 1 - $test"; else echo "not ok 1 - $test"; failed=1; fi
done
exit ${failed:-0}
"""


@pytest.fixture
def tested(project):
    """A project with one passing test. Its config is not committed, so tests may replace it."""
    files = {"run.sh": RUNNER, "old.txt": "works\n", "tests/old.sh": "grep -q works old.txt\n"}
    project.commit(files | {"a.txt": "bug\n", "b.txt": "bug\n"}, "Begin")
    project.put({"fleet.toml": 'verify = ["sh run.sh"]\n'})
    return project
