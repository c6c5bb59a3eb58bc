import pytest


@pytest.fixture(params=["chat", "responses", "anthropic"])
def api(request):
    return request.param
