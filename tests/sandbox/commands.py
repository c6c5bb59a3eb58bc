"""Shortcuts for tests of what a card's commands can do."""

from tests.support.scripted_server import bash, finish, write


def outputs(project, *commands, options=()):
    """Run a card with these commands or steps, and return what its agent is told for each."""
    steps = [bash(each) if isinstance(each, str) else each for each in commands]
    project.add("a", *options, steps=[*steps, write("done"), finish()])
    project.fleet("run")
    return project.server.results("a")[: len(commands)]


def put_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
