"""How each preset's real program is pointed at the scripted server, and what it calls its tools.

Each gets a made-up key, and has its update checks and usage reports turned off.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.support.scripted_server import call

KEY = "made-up-key-0123456789"
# Stands for the scripted server's address, without /v1.
SERVER = "{server}"


@dataclass
class RealAgent:
    shell: Callable
    write: Callable
    add_card: Callable | None
    # As a user would export them.
    variables: dict = field(default_factory=dict)
    # By their paths in the user's home folder.
    files: dict = field(default_factory=dict)
    # More settings for its table in fleet.toml.
    settings: str = ""
    reports_tokens: bool = True


def named(tool, **more):
    return lambda **arguments: call(tool, **arguments, **more)


CLAUDE = RealAgent(
    shell=lambda line: call("Bash", command=line),
    write=lambda path, text: call("Write", file_path=path, content=text),
    add_card=named("mcp__fleet__add_card"),
    variables={
        "ANTHROPIC_BASE_URL": SERVER,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "IS_SANDBOX": "",  # or the adapter asks for a mode that Claude Code refuses to root
    },
)

_PATCH = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: {}\n+{}\n*** End Patch\nE"
_MAY_WRITE = {"sandbox_permissions": "require_escalated", "justification": "It writes."}
CODEX = RealAgent(
    shell=lambda line: call("exec_command", cmd=line, **_MAY_WRITE),
    write=lambda path, text: (
        call("exec_command", cmd=_PATCH.format(path, text))
        + call("exec_command", cmd="cat README.md; echo A | tr A B")
    ),
    add_card=named("mcp__fleet.add_card"),
    variables={"OPENAI_API_KEY": KEY},
    files={
        ".codex/config.toml": f"""
            model = "scripted"
            openai_base_url = "{SERVER}/v1"
            check_for_update_on_startup = false
            analytics.enabled = false
        """
    },
)

_NO_REPORTS = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
GEMINI = RealAgent(
    shell=lambda line: call("run_shell_command", command=line),
    write=lambda path, text: call("write_file", file_path=path, content=text),
    add_card=named("mcp_fleet_add_card"),
    variables={"GOOGLE_GEMINI_BASE_URL": SERVER, "GEMINI_API_KEY": KEY, "GEMINI_MODEL": "scripted"},
    files={".gemini/settings.json": json.dumps(_NO_REPORTS)},
)

_FETCHING = "MODELS_FETCH LSP_DOWNLOAD DEFAULT_PLUGINS CLAUDE_CODE EXTERNAL_SKILLS PROJECT_CONFIG"
_PROVIDER = {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": f"{SERVER}/v1"},
    "models": {"scripted": {"tool_call": True}},
}
_OPENCODE_FILES = {
    ".config/opencode/opencode.json": json.dumps(
        {"provider": {"local": _PROVIDER}, "model": "local/scripted"}
    ),
    # Without these two, it tries to install a plugin.
    ".config/opencode/node_modules/.keep": "",
    ".config/opencode/package-lock.json": json.dumps(
        {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    ),
}
OPENCODE = RealAgent(
    shell=lambda line: call("bash", command=line, description="Run it"),
    write=lambda path, text: call("write", filePath=path, content=text),
    add_card=named("fleet_add_card"),
    reports_tokens=False,  # only those of each turn's last request
    variables={f"OPENCODE_DISABLE_{name}": "1" for name in _FETCHING.split()}
    | {"OPENCODE_PURE": "1", "npm_config_offline": "true"},
    files=_OPENCODE_FILES,
    settings=f"login = {json.dumps([f'~/{name}' for name in _OPENCODE_FILES])}\n"
    f"env.OPENCODE_SERVER_PASSWORD = '{KEY}'",
)

GOOSE = RealAgent(
    shell=lambda line: call("shell", command=line),
    write=lambda path, text: call("write", path=path, content=text),
    add_card=named("fleet__add_card"),
    variables={"GOOSE_TELEMETRY_ENABLED": "false"},
    files={
        ".config/goose/secrets.yaml": f"OPENAI_API_KEY: {KEY}",
        ".config/goose/config.yaml": "GOOSE_PROVIDER: openai\nGOOSE_MODEL: scripted\n"
        f"OPENAI_HOST: {SERVER}",
    },
)

_OPENHANDS_MODEL = {"model": "openai/scripted", "base_url": f"{SERVER}/v1", "api_key": KEY}
OPENHANDS = RealAgent(
    shell=lambda line: call("terminal", command=line, security_risk="LOW"),
    write=lambda path, text: call("terminal", command=f"echo {text} > {path}", security_risk="LOW"),
    add_card=named("fleet_add_card", security_risk="LOW"),
    variables={"LITELLM_LOCAL_MODEL_COST_MAP": "True", "DO_NOT_TRACK": "1"},
    files={".openhands/agent_settings.json": json.dumps({"llm": _OPENHANDS_MODEL})},
)

_CLINE_PROVIDER = {
    "provider": "openai-compatible",
    "model": "scripted",
    "baseUrl": f"{SERVER}/v1",
    "apiKey": KEY,
}
_CLINE_SAVED = {"settings": _CLINE_PROVIDER, "updatedAt": "2026-01-01T00:00:00Z"}
CLINE = RealAgent(
    shell=lambda line: call("run_commands", commands=[line]),
    write=lambda path, text: call("editor", path=path, new_text=text),
    add_card=None,
    reports_tokens=False,
    variables={
        "CLINE_NO_AUTO_UPDATE": "1",
        "CLINE_TELEMETRY_DISABLED": "1",
        "CLINE_PROVIDER": "openai-compatible",
        "CLINE_MODEL": "scripted",
        "CLINE_API_KEY": KEY,
    },
    files={
        ".cline/data/settings/providers.json": json.dumps(
            {
                "version": 1,
                "lastUsedProvider": "openai-compatible",
                "providers": {"openai-compatible": _CLINE_SAVED},
            }
        ),
        ".cline/data/settings/models.json": json.dumps(
            {
                "version": 1,
                "providers": {"openai-compatible": {"models": {"scripted": {"name": "scripted"}}}},
            }
        ),
        ".cline/data/settings/global-settings.json": '{"telemetryOptOut": true}',
    },
)

_PI_PROVIDER = {"baseUrl": f"{SERVER}/v1", "api": "openai-completions", "apiKey": KEY}
PI = RealAgent(
    shell=lambda line: call("bash", command=line),
    write=lambda path, text: call("write", path=path, content=text),
    add_card=None,
    reports_tokens=False,
    variables={"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "npm_config_offline": "true"},
    files={
        ".pi/agent/models.json": json.dumps(
            {"providers": {"local": {**_PI_PROVIDER, "models": [{"id": "scripted"}]}}}
        )
    },
)

REASONIX = RealAgent(
    shell=lambda line: call("bash", command=line),
    write=lambda path, text: call("write_file", path=path, content=text),
    add_card=lambda **arguments: call(
        "use_capability",
        action="call",
        capability_id="mcp-tool:fleet/add_card",
        arguments=arguments,
    ),
    variables={"DO_NOT_TRACK": "1", "REASONIX_TELEMETRY": "0"},
    files={
        ".reasonix/.env": f"LOCAL_API_KEY={KEY}",
        ".reasonix/config.toml": f"""
            default_model = "local"
            [[providers]]
            name = "local"
            kind = "openai"
            base_url = "{SERVER}/v1"
            model = "scripted"
            api_key_env = "LOCAL_API_KEY"
        """,
    },
)

AGENTS = {
    "claude": CLAUDE,
    "codex": CODEX,
    "gemini": GEMINI,
    "opencode": OPENCODE,
    "goose": GOOSE,
    "cline": CLINE,
    "openhands": OPENHANDS,
    "pi": PI,
    "reasonix": REASONIX,
}
