from tests.forges.conftest import site, team  # noqa: F401
