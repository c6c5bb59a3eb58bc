"""Which whole files are on the test side."""

import pytest

from fleet.gates.evidence.judges import Judges

FILES = {
    "Makefile": "test:\n\tsh tools/gate.sh\n\nrelease:\n\tsh tools/ship.sh\n",
    "package.json": '{"scripts": {"test": "node tools/probe.js"}}',
    "tools/gate.sh": "./tools/inner\n",
    "tools/inner": "#!/bin/sh\nexit 1\n",
    "tools/ship.sh": "echo\n",
    "tools/probe.js": "assert(true)\n",
    "greet.sh": "echo hello\n",
    "checkout.py": "print(1)\n",
    "shop/types.py": "Id = int\n",
    "expected_greeting.txt": "hello\n",
}


async def judges(*commands, configured=(), task=""):
    async def read(path):
        return FILES.get(path)

    return await Judges.find(commands, configured, task, read)


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("make test", {"tools/gate.sh", "tools/inner"}),
        ("npm test", {"tools/probe.js"}),
        ("sh greet.sh", {"greet.sh"}),
        ("sh greet.sh | grep -q hello", set()),
        ("sh greet.sh | diff - expected_greeting.txt", {"expected_greeting.txt"}),
        ("python checkout.py", set()),
        ("grep -q hello greet.sh", set()),
        ("sh absent.sh", set()),
    ],
)
async def test_what_a_check_runs_judges_unless_it_is_the_product(command, scripts):
    assert (await judges(command)).scripts == scripts


@pytest.mark.parametrize(
    ("commands", "task", "is_judge"),
    [
        (["mypy shop/types.py && ! grep Any shop/types.py"], "Port shop/types.py", False),
        (["mypy shop/types.py"], "Port the shop", True),
        (["mypy shop/types.py", "python shop/types.py"], "Port shop/types.py", True),
        (["grep -q Id shop/types.py; pytest shop/types.py"], "Port shop/types.py", True),
    ],
)
async def test_a_file_that_the_card_is_about_and_that_is_only_read_is_code_whatever_its_name(
    commands, task, is_judge
):
    assert (await judges(*commands, task=task)).include("shop/types.py") is is_judge


async def test_a_script_that_the_card_is_about_is_code():
    assert not (await judges("sh greet.sh", task="Make greet.sh polite")).scripts


@pytest.mark.parametrize(
    ("path", "is_judge"),
    [
        ("tests/data/rows.csv", True),
        ("pkg/a_test.go", True),
        ("conftest.py", True),
        ("internal/testutil/equal.go", True),
        ("test-helpers.js", True),
        ("golden/report.html", True),
        ("docs/report.expected", True),
        ("fixtures/users.json", True),
        ("qa/table.csv", True),
        ("tests/product/a.py", False),
        ("shop/fixtures/users.json", False),
        ("shop/snapshots/store.py", False),
        ("latest.py", False),
        ("pyproject.toml", False),
    ],
)
async def test_files_judge_by_their_names_or_by_the_config(path, is_judge):
    assert (await judges(configured=["qa", "!tests/product"])).include(path) is is_judge
