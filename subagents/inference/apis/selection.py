"""Chooses the API for a server. The makers' SDKs are extras, so they are imported on demand."""

from importlib.util import find_spec

import httpx2

from board.errors import EnvironmentProblem, how_to_install
from subagents.inference.apis import Api
from subagents.inference.apis.chat import ChatApi
from subagents.inference.endpoint import Endpoint
from subagents.inference.servers import ApiName

# Each SDK has the name of the extra that installs it.
_SDKS: dict[ApiName, str] = {"responses": "openai", "anthropic": "anthropic"}


def choose_api(endpoint: Endpoint) -> ApiName:
    """The config's choice, or else the best API that the server and this installation share."""
    if endpoint.api:
        return endpoint.api
    # The fields of `extra_body` were written for Chat Completions, and another API refuses them.
    best = endpoint.kind.api
    return best if _is_installed(best) and not endpoint.extra_body else "chat"


def how_to_use(api: ApiName) -> str:
    choose = f'Set api = "{api}" under [models].'
    return choose if _is_installed(api) else f"{how_to_install(_SDKS[api])}\n{choose}"


def open_api(http: httpx2.AsyncClient, endpoint: Endpoint) -> Api:
    api = choose_api(endpoint)
    if not _is_installed(api):
        raise EnvironmentProblem(
            f'api = "{api}" needs the package {_SDKS[api]}.', how_to_install(_SDKS[api])
        )
    match api:
        case "chat":
            return ChatApi(http, endpoint.base_url)
        case "responses":
            from subagents.inference.apis.responses import ResponsesApi

            return ResponsesApi(http, endpoint.base_url)
        case "anthropic":
            from subagents.inference.apis.anthropic import AnthropicApi

            return AnthropicApi(http, endpoint.root)


def _is_installed(api: ApiName) -> bool:
    return api not in _SDKS or find_spec(_SDKS[api]) is not None
