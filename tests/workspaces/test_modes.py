"""The checkout's settings for its own disk hide nothing that an agent does on another."""

from tests.sandbox.commands import outputs


def test_a_mode_and_a_name_count_although_the_checkout_ignores_them(project):
    project.commit({"old.sh": "", "staged.sh": ""})
    project.git("config", "core.fileMode", "false")
    project.git("config", "core.ignoreCase", "true")
    status, staged = outputs(
        project,
        "touch new; chmod +x old.sh new; git status --short",
        "git update-index --chmod=+x staged.sh; mv README.md Readme.md",
    )
    assert status == " M old.sh\n?? new" and "staged.sh. Use chmod" in staged
    project.fleet("deliver")
    listed = project.git("ls-tree", "--format=%(objectmode) %(path)", "HEAD").splitlines()
    assert {"100755 old.sh", "100755 new", "100644 Readme.md"} <= set(listed)
