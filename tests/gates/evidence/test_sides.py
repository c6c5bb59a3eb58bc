"""The crossed trees."""

from board.cards import Spec
from fleet.gates.evidence.sides import Sides

PROJECT = "[project]\ndependencies = [{}]\n[tool.pytest]\naddopts = [{}]"
RUST = (
    "// Some words\n" * 9 + "fn a() {{ {} }}\n#[cfg(test)]\nmod tests {{\n    fn t() {{ {} }}\n}}"
)


async def sides_of(history, before, after, check="pytest"):
    return await Sides.of(history.repository, history.work(before, after), Spec("A"), [check], ())


def tree(history, commit):
    return {path: history.text(path, commit) for path in history.files(commit) - {"README.md"}}


async def test_each_side_is_crossed_with_the_bases_other_side(history):
    before = {"a.py": "old", "b.py": "old", "tests/a": "old", "tests/b": "old"}
    after = {"a.py": "new", "b.py": None, "tests/a": "new", "tests/b": None, "conftest.py": "new"}
    sides = await sides_of(history, before, after)
    old_tests, old_code = tree(history, sides.with_old_tests), tree(history, sides.with_old_code)
    assert old_tests == {"a.py": "new", "tests/a": "old", "tests/b": "old"}
    assert old_code == {"a.py": "old", "b.py": "old", "tests/a": "new", "conftest.py": "new"}
    assert (sides.added, sides.changed) == ({"conftest.py"}, {"tests/a", "tests/b"})
    assert not history.git("status", "--porcelain")


async def test_a_new_dependency_leaves_the_tests_alone(history):
    before, after = ({"pyproject.toml": PROJECT.format(each, 1)} for each in (1, 2))
    sides = await sides_of(history, before, after)
    assert sides.changes_code and not sides.changes_tests
    assert sides.with_old_tests == sides.work.head


async def test_a_manifest_is_split(history):
    before, after = ({"pyproject.toml": PROJECT.format(each, each)} for each in (1, 2))
    sides = await sides_of(history, before, after)
    assert history.text("pyproject.toml", sides.with_old_tests) == PROJECT.format(2, 1)
    assert history.text("pyproject.toml", sides.with_old_code) == PROJECT.format(1, 2)


async def test_settings_that_are_deleted_with_their_file_come_back(history):
    settings = "[tool:pytest]\nfilterwarnings = error"
    before = {"setup.cfg": f"[metadata]\nname = a\n{settings}\n"}
    sides = await sides_of(history, before, {"setup.cfg": None})
    assert history.text("setup.cfg", sides.with_old_tests) == settings


async def test_a_change_to_rusts_tests_alone_changes_no_code(history):
    sides = await sides_of(history, {"a.rs": RUST.format(1, 1)}, {"a.rs": RUST.format(1, 2)})
    assert sides.changes_tests and not sides.changes_code


async def test_a_renamed_rust_module_keeps_its_old_tests(history):
    after = {"a.rs": None, "b.rs": RUST.format(2, 2)}
    sides = await sides_of(history, {"a.rs": RUST.format(1, 1)}, after)
    assert tree(history, sides.with_old_tests) == {"b.rs": RUST.format(2, 1)}


async def test_a_new_test_stays_if_the_check_names_it(history):
    after = {"a.py": "new", "test_a.py": "new", "test_b.py": "new"}
    sides = await sides_of(history, {"a.py": "old"}, after, "pytest test_a.py")
    assert tree(history, sides.with_old_tests).keys() == {"a.py", "test_a.py"}


async def test_a_folder_of_tests_may_become_a_file(history):
    sides = await sides_of(history, {"tests/a/b": "old"}, {"tests/a/b": None, "tests/a": "new"})
    assert tree(history, sides.with_old_tests) == {"tests/a/b": "old"}
