"""`site` is a real Gitea, or a mock of GitHub or GitLab. The model is scripted."""

import pytest

from tests.forges import gitea
from tests.forges.github import GitHubSite
from tests.forges.gitlab import GitLabSite
from tests.forges.team import Team
from tests.support.remote import gh  # noqa: F401


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    if not gitea.installed("gitea"):
        pytest.skip("needs Gitea: run scripts/install-forges")
    with gitea.serving(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def site(request, tmp_path):
    """GitHub's mock, unless the test is marked `on_each_forge` or `on`."""
    if (kind := getattr(request, "param", "github")) == "gitea":
        yield gitea.GiteaSite(*request.getfixturevalue("gitea_server"))
        return
    mock = {"github": GitHubSite, "gitlab": GitLabSite}[kind](tmp_path / "forge")
    yield mock
    mock.stop()


@pytest.fixture
def team(project, site, monkeypatch):
    return Team(project, site, monkeypatch)
