import pytest

from fleet.config.detection import detect


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({}, "pytest -q"),
        ({"src/app/__init__.py": ""}, "PYTHONPATH=src pytest -q"),
        ({"pyproject.toml": "[project]\nname = 'app'"}, "PYTHONPATH=. pytest -q"),
        ({"src/app/__init__.py": "", "uv.lock": ""}, "pytest -q"),
    ],
    ids=["scripts", "src", "flat", "installed by setup"],
)
def test_the_check_imports_the_projects_own_code(tmp_path, files, check):
    for name, text in {"tests/test_app.py": "", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert detect(tmp_path).verify == [check]


def test_a_config_in_a_subfolder_is_refused_from_there(project):
    project.commit({"apps/shop/fleet.toml": 'verify = "false"', "apps/shop/src/a": "", "b/c": ""})
    said = project.fleet("-C", "apps/shop/src", "list", code=2)
    assert "apps/shop/fleet.toml would not be read" in said
    assert "empty" in project.fleet("-C", "b", "list")
