"""With no mounts, an active environment's editable install still gives the card's code."""

import os
import venv

from tests.support.scripted_server import finish, write

HOOK = """
import importlib.util, sys
MAPPING = {"hooked": %r}
class Finder:
    def find_spec(name, *_):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


def test_checks_import_the_cards_code(project, tmp_path, monkeypatch):
    files = ("src/listed.py", "lib/hooked/__init__.py")
    project.commit(dict.fromkeys(files, "whose = 'user'"))
    project.configure('permissions.sandbox = "off"')
    venv.create(tmp_path / "env", symlinks=True)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "__editable___a_finder.py").write_text(HOOK % str(project.root / "lib/hooked"))
    (site / "a.pth").write_text(f"{project.root / 'src'}\nimport __editable___a_finder\n")
    monkeypatch.setenv("PATH", str(tmp_path / "env/bin"), prepend=os.pathsep)
    check = "python3 -c \"import listed, hooked; assert listed.whose == hooked.whose == 'card'\""
    steps = [*(write(file, "whose = 'card'") for file in files), finish()]
    project.add("a", "--verify", check, steps=steps)
    project.fleet("run")
    assert project.landed() == ["a"]
