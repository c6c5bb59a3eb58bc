"""Every key of fleet.toml, declared once.

The keys' docstrings are also the manual, and the hints in editors. After you change one, run
`scripts/config_docs.py`. A closing sentence that begins "By default" fills the column of defaults.
"""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from board.cards import Card
from board.errors import InvalidInput, did_you_mean
from fleet.config.external import PRESETS, ExternalSettings
from fleet.config.fields import (
    Argument,
    ClusterAddress,
    Count,
    Duration,
    EnvName,
    EventName,
    Gibibytes,
    Headers,
    Inside,
    Jobs,
    JsonObject,
    Login,
    Many,
    McpFiles,
    Money,
    NetworkAccess,
    Readable,
    RepositoryName,
    Review,
    Rule,
    Section,
    Size,
    Subject,
    Text,
    Url,
    Variable,
)
from fleet.config.roles import BUILD, PLAN, REVIEWER, Role
from fleet.formatting import one_line
from mcp_servers.permissions.policy import Mode, Policy
from subagents.inference.servers import ApiName

DEFAULT_MODEL = "default"
SMALL_MODEL = "small"
LARGE_MODEL = "large"
MAX_AUTO_JOBS = 256
BUILT_IN_SERVERS = ("workspace", "board", "helpers", "skills")

ForgeKind = Literal["github", "gitlab", "gitea"]

_Item = TypeVar("_Item")


class CheckSettings(Section):
    merge: Many[Text] = []
    """Slow test suites.

    They run on merged trees and once on the starting tree, but never in a card's worktree.
    """
    parallel: Size | None = None
    """How many trees are checked at once.

    By default the CPU count, no limit on a cluster, and 1 with `permissions.ports`.
    """
    timeout: Duration = 1800
    """Seconds for each check, and for each `setup` command."""
    retries: Count | None = None
    """How often a failed check is repeated, to tell a flake from a fault. A quick one, or one that
    has been flaky, is repeated most.

    By default 1 to 6.
    """
    reports: Many[Inside] = []
    """Globs of the JUnit XML that the checks write, for frameworks that fleet does not know."""
    tests: Many[Inside] = []
    """Globs of further files that judge a card's work. One that starts with `!` is code."""
    evidence: bool = True
    """`false` turns off the runs that cross a card's code and tests with the base's."""


class PriceSettings(Section):
    """The price of a million tokens of each kind."""

    input: Money
    """Prompt tokens."""
    output: Money
    """Completion tokens."""
    cached: Money | None = None
    """Prompt tokens that are read from the cache. By default the price of `input`."""
    cache_write: Money | None = None
    """Prompt tokens that are written to the cache. By default the price of `input`."""


class ModelSettings(Section):
    base_url: Annotated[Many[Url], Field(min_length=1)] = ["http://127.0.0.1:8000/v1"]
    """The address of the server's API, or a list of replicas of one model."""
    model: Text | None = None
    """The model's name on the server. By default the server's only model."""
    api: ApiName | None = None
    """The API that fleet speaks. By default chosen by the server's address."""
    api_key_env: Variable | None = None
    """The name of the variable that holds the API key."""
    fallback: Many[Text] = []
    """Other `[models.NAME]` to try, in order, while this model's servers fail."""
    patience: Annotated[float, Field(ge=0, le=10_000_000)] = 300
    """Seconds that agents wait for an outage to end, before the run stops."""
    stall: Duration | None = None
    """Seconds that a reply may be silent once it has begun.

    Raise it for a slow server that sends each tool call whole. By default 600, or 1800 for Ollama.
    """
    context: Annotated[int, Field(ge=1024)] | None = None
    """The context window, in tokens. By default what the server reports."""
    profile: Literal["capable", "small"] = "capable"
    """The prompt's wording.

    `"capable"` asks the model to explore and test. `"small"` asks for whole files and an early
    `finish`.
    """
    images: bool | None = None
    """Whether the model is sent images. By default true, until the server refuses one."""
    tool_choice: Literal["auto", "required"] = "auto"
    """`"required"` asks for a tool call in every reply.

    `"auto"` forces one only after a reply that had none.
    """
    tools: Many[Text] | None = None
    """Names or globs of the tools that the model is offered, besides `finish`. By default all."""
    max_tokens: Size = 8192
    """The longest reply. A model that thinks gets more. Fleet lowers it to fit the window."""
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = (
        None
    )
    """How much the model thinks. By default the model's own setting."""
    temperature: Annotated[float, Field(ge=0)] | None = None
    """Sent with each request. By default the server's own setting."""
    headers: Headers = {}
    """HTTP headers for each request, other than `Content-Length` and `Transfer-Encoding`.

    `${VAR}` is expanded.
    """
    extra_body: JsonObject = {}
    """Further fields for each request. They must be valid JSON, so no dates, `nan` or `inf`."""
    price: PriceSettings | None = None
    """What the model's tokens cost. With a price, each card gets a `cost`."""


class Limits(Section):
    """Limits for each card. A retry resets them."""

    turns: Size = 500
    """Replies of the model."""
    tokens: Size = 10_000_000
    """Uncached prompt tokens plus completion tokens."""
    minutes: Duration = 180
    """The agent's working time. Waiting and checks do not count."""
    attempts: Count = 3
    """How many failed checks, conflicts and rejections by the reviewer are handed back to the
    agent. One more fails the card.
    """
    memory: Annotated[Gibibytes, Field(ge=0.01)] | None = None
    """GiB for each command, check, external agent or MCP server, with all that it starts.
    By default three quarters of the machine's.
    """
    processes: Annotated[int, Field(ge=16, le=4_000_000)] | None = None
    """Processes and threads for each of those. It must be at least 16.
    By default 8,192 or more, if the machine allows.
    """
    free_disk: Gibibytes = 1
    """GiB of disk to keep free. A command that goes on writing below that is stopped."""


class RunBudget(Section):
    """Limits for each run. Reaching one stops the run, and the next run continues the work."""

    tokens: Size | None = None
    """Uncached prompt tokens plus completion tokens."""
    cost: Annotated[float, Field(gt=0)] | None = None
    """Money, in the currency of the models' prices. Every model then needs a `price`."""
    minutes: Duration | None = None
    """Wall-clock time."""


class CommitSettings(Section):
    subject: Subject = "{title}"
    """The form of a landed card's subject, with `{title}` and `{id}`, as in `"feat: {title}"`."""
    signoff: bool | None = None
    """Add a `Signed-off-by` trailer with your git identity. By default git's `format.signOff`."""
    hook: bool = True
    """Pass each message through the `commit-msg` hook of your checkout."""


class ForgeSettings(Section):
    """Where pull requests go."""

    kind: ForgeKind | None = None
    """`"github"`, `"gitlab"`, or `"gitea"`, which is also for Forgejo.

    By default taken from the remote's host.
    """
    url: Url | None = None
    """The forge's address on the web. By default taken from the remote's address."""
    repository: RepositoryName | None = None
    """The repository that takes the pull requests, as `"owner/name"`.

    By default the one that the base tracks.
    """
    token_env: Variable | None = None
    """The name of the variable that holds the token.

    By default the forge's usual variables, and then the login of `gh` or `glab`.
    """
    bots: Many[Text] = []
    """Accounts without write access that may steer agents, such as `"coderabbitai[bot]"`."""
    label: Text | None = None
    """Open issues with this label become cards."""
    poll: Annotated[float, Field(ge=0.1, le=86_400)] = 60
    """Seconds between two syncs under `fleet run --watch`."""


class Notify(Section):
    urls: Many[Text] = []
    """Apprise addresses, such as `"${SLACK_URL}"`. This needs the extra `notify`."""
    command: Text | None = None
    """Runs in the checkout for each event, with the event as JSON on its standard input."""
    on: Many[EventName] = ["card_blocked", "card_held", "card_failed", "run_finished"]
    """The events to send."""


class WorkspaceSettings(Section):
    share: Many[Inside] | None = None
    """Git-ignored paths in your checkout that cards can use but not change.

    This needs bubblewrap. By default each `.venv`, `venv` and `node_modules`, and ignored tool
    folders on your `PATH`, such as `.pixi`.
    """
    copy_: Many[Inside] = Field(default=[], alias="copy")
    """Git-ignored files that each card gets a copy of."""
    protect: Many[Inside] = [
        ".github/workflows",
        ".github/actions",
        ".gitlab-ci.yml",
        ".circleci",
        ".buildkite",
        "azure-pipelines.yml",
        "Jenkinsfile",
        ".mcp.json",
        ".vscode/mcp.json",
        ".cursor/mcp.json",
    ]
    """A card that changes these paths is held for review. `fleet.toml` is always protected."""


class Permissions(Section):
    mode: Mode = "auto"
    """What agents may do where no permission rule matches."""
    sandbox: Literal["auto", "off"] = "auto"
    """`"auto"` picks the best sandbox available. `"off"` uses none."""
    network: NetworkAccess = False
    """`true`, `false`, or the hosts that commands and `setup` may reach, such as `"*.npmjs.org"`.
    """
    ports: Many[Annotated[int, Field(ge=1, le=65535)]] = []
    """Loopback ports of this machine that commands may reach."""
    env: Many[Variable] = []
    """Variables that commands get although they look like secrets."""
    logins: Many[Login] = []
    """Variables and files whose logins `setup` gets, such as `"NPM_TOKEN"` or `"~/.npmrc"`."""
    readable: Many[Readable] = []
    """Further paths that commands may read, such as a toolchain in an unusual place."""
    allow: Many[Rule] = []
    """Calls that need no permission. A rule is a tool's name or glob, or `"bash(COMMAND GLOB)"`."""
    ask: Many[Rule] = []
    """Calls that wait for your permission. These rules beat `allow`."""
    deny: Many[Rule] = []
    """Calls that are refused. These rules beat `ask` and `allow`."""

    @property
    def policy(self) -> Policy:
        return Policy(self.mode, self.allow, self.ask, self.deny)

    @property
    def hosts(self) -> list[str]:
        return self.network if isinstance(self.network, list) else []

    @property
    def login_variables(self) -> list[str]:
        return [name for name in self.logins if name.isidentifier()]

    @property
    def login_files(self) -> list[str]:
        return [name for name in self.logins if not name.isidentifier()]


class OAuthSettings(Section):
    """How fleet identifies itself to the server's authorization server."""

    issuer: Text | None = None
    """The address of the authorization server that `client_id` is registered with."""
    client_id: Text | None = None
    """The id of a registered client."""
    client_metadata_url: Text | None = None
    """The HTTPS address of your client metadata document, in place of a registered client."""
    client_secret_env: Variable | None = None
    """The name of the variable that holds the client's secret."""
    scopes: Many[Text] = []
    """The scopes to ask for."""
    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"
    """`"authorization_code"` logs in through a browser.

    `"client_credentials"` needs a secret and no login, which suits CI.
    """
    redirect_uri: Url | None = None
    """The loopback address that the client is registered with."""

    @model_validator(mode="after")
    def _is_one_whole_client(self) -> Self:
        if self.issuer or self.client_id or self.client_secret_env:
            if not (self.issuer and self.client_id):
                raise ValueError("a registered client needs both issuer and client_id")
            if self.client_metadata_url:
                raise ValueError("give either client_id or client_metadata_url")
        if self.grant == "client_credentials" and not self.client_secret_env:
            raise ValueError("client credentials need client_secret_env")
        return self


class McpServer(Section):
    enabled: bool = True
    """`false` turns the server off, also if it comes from `hub.mcp_json`."""
    command: Text | None = None
    """The program of a server over stdio. Give either this or `url`."""
    args: Many[Argument] = []
    """The program's arguments."""
    env: dict[EnvName, Argument] = {}
    """Environment variables for the program."""
    cwd: Text | None = None
    """The folder that the program starts in. By default the checkout."""
    url: Text | None = None
    """The address of a server over streamable HTTP."""
    headers: Headers = {}
    """HTTP headers to send to `url`."""
    sse: bool = False
    """Use the older SSE transport."""
    oauth: OAuthSettings | None = None
    """Your own client. It is needed only for CI, or if the server does not register clients."""
    scope: Literal["fleet", "card"] = "fleet"
    """`"fleet"` starts one process for all cards, outside the sandbox.

    `"card"` starts one in each card's sandbox.
    """
    tools: Many[Text] = ["*"]
    """Names or globs of the tools to offer."""
    timeout: Duration = 60
    """Seconds for one call.

    They start again at each report of progress. The server gets the same time to start, but at
    least 30 seconds.
    """
    max_timeout: Duration | None = None
    """Seconds for one call, whatever its progress. By default ten times `timeout`."""
    _origin: str | None = None

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url) and self.enabled:
            raise ValueError("give either command or url")
        if self.url and (self.args or self.env or self.cwd or self.scope == "card"):
            raise ValueError('args, env, cwd and scope = "card" need command, not url')
        if self.command and (self.headers or self.sse or self.oauth):
            raise ValueError("headers, sse and oauth need url, not command")
        if self.cwd and self.scope == "card":
            raise ValueError("a card's server starts in its worktree, so leave cwd out")
        return self

    @property
    def origin(self) -> str | None:
        """The file of another client that it comes from."""
        return self._origin

    def note_origin(self, file: str) -> None:
        self._origin = file


class HubSettings(Section):
    mcp_json: McpFiles = False
    """Also use the servers in these files of other clients.

    `true` stands for `.mcp.json`. Of two servers with one name, an `[mcp.NAME]` wins, and then the
    earlier file.
    """
    tool_tokens: Count = 2000
    """If your servers' tools take more tokens than this, the model gets `find_tools` and
    `call_tool` in their place.
    """
    secrets: Many[Variable] = []
    """Further variables whose values are redacted."""

    @property
    def mcp_files(self) -> list[str]:
        if isinstance(self.mcp_json, list):
            return self.mcp_json
        return [".mcp.json"] if self.mcp_json else []


class ClusterSettings(Section):
    address: ClusterAddress | None = None
    """A Ray cluster for the workspaces: `"auto"`, `"HOST:PORT"` or `"ray://HOST:PORT"`."""
    cpus: Annotated[float, Field(ge=0.01, le=1024)] = 1
    """The CPUs that each workspace asks for."""
    memory: Annotated[float, Field(gt=0, le=100_000)] | None = None
    """The memory that each workspace asks for, in GiB."""
    checkout: Annotated[str, Field(pattern=r"^/[^\x00]*$")] | None = None
    """The absolute path of a clone on each node, for `share` and for submodules."""
    patience: Duration = 600
    """Seconds to wait while the cluster has no room for any workspace."""

    @model_validator(mode="after")
    def _has_address(self) -> Self:
        if self.model_fields_set and not self.address:
            raise ValueError("its other keys need an address")
        if self.cpus > 1 and self.cpus % 1:
            raise ValueError("cpus above 1 must be a whole number")
        return self


class Config(Section):
    verify: Many[Text] = []
    """Checks that must pass on every card, and on the merged tree."""
    setup: Many[Text] = []
    """Commands that prepare each worktree. They have network access."""
    jobs: Jobs = "auto"
    """How many agents work at once: a number, or `"auto"` for as many as the server has room for.
    """
    start_early: bool = True
    """With slow checks, a card may start on its parents' finished work before that has landed."""
    review: Review = False
    """`true` holds every card for your review before it lands.

    `"after"` lets cards land, and delivers only those that you approve.
    """
    base: Text | None = None
    """The branch that cards are delivered to, unless a card names another.

    It may be a remote branch, such as `"origin/main"`. By default the branch that was checked out
    at the first `fleet add`.
    """
    commit: CommitSettings = CommitSettings()
    checks: CheckSettings = CheckSettings()
    models: dict[Argument, ModelSettings] = {DEFAULT_MODEL: ModelSettings()}
    agents: Annotated[dict[Argument, Role], Field(validate_default=True)] = {}
    """Roles and external agents. `[agents.reviewer]` has each diff reviewed before it lands."""
    limits: Limits = Limits()
    budget: RunBudget = RunBudget()
    forge: ForgeSettings = ForgeSettings()
    notify: Notify = Notify()
    workspace: WorkspaceSettings = WorkspaceSettings()
    permissions: Permissions = Permissions()
    hub: HubSettings = HubSettings()
    mcp: dict[Argument, McpServer] = {}
    cluster: ClusterSettings = ClusterSettings()

    @field_validator("mcp")
    @classmethod
    def _free_names(cls, servers: dict[str, McpServer]) -> dict[str, McpServer]:
        if taken := servers.keys() & BUILT_IN_SERVERS:
            raise ValueError(f"{taken.pop()!r} is the name of a built-in server, so choose another")
        return servers

    @field_validator("agents")
    @classmethod
    def _with_built_in_roles(cls, roles: dict[str, Role]) -> dict[str, Role]:
        for name, role in roles.items():
            role.check(name)
        for name in (PLAN, REVIEWER):
            if name in roles and roles[name].mode not in (None, "read-only"):
                raise ValueError(f"the role {name!r} is always read-only, so leave its mode out")
        roles = {BUILD: Role(), PLAN: Role(), **roles}
        read_only = {"mode": "read-only"}
        return {
            n: r.model_copy(update=read_only) if n in (PLAN, REVIEWER) else r
            for n, r in roles.items()
        }

    def check_references(self) -> None:
        for name, model in self.models.items():
            if name in model.fallback:
                raise InvalidInput(f"[models.{name}] falls back on itself.", "Name another tier.")
            for tier in model.fallback:
                self.model_named(tier)
            if self.budget.cost and not model.price:
                raise InvalidInput(
                    f"budget.cost cannot be kept, since [models.{name}] has no price.",
                    "Give it one, for a million tokens: price = { input = 0.5, output = 2 }",
                )
        for role in self.agents.values():
            self.model_named(role.model or DEFAULT_MODEL)

    def without_sandbox(self) -> Self:
        permissions = self.permissions.model_copy(update={"sandbox": "off"})
        return self.model_copy(update={"permissions": permissions})

    def model_named(self, tier: str) -> ModelSettings:
        return _named(self.models, "models", tier)

    def role_named(self, name: str) -> Role:
        return _named({**dict.fromkeys(PRESETS, Role()), **self.agents}, "agents", name)

    def external(self, role: str | None) -> ExternalSettings | None:
        """The settings of the role's external agent. None for the built-in agent."""
        return self.role_named(role or BUILD).external(role or BUILD)

    def check_choice(self, role: str | None, tier: str | None) -> None:
        """Raises unless a card may have this agent together with this model."""
        if self.external(role) and tier:
            raise InvalidInput(
                f"{role or BUILD} is an external agent, so it cannot be given the model {tier!r}.",
                "Leave the model out, and choose one in that agent's own settings.",
            )
        self.model_named(tier or DEFAULT_MODEL)

    def tier_for(self, role: str | None, model: str | None = None) -> str:
        """A card's own model, or else its role's."""
        return model or self.role_named(role or BUILD).model or DEFAULT_MODEL

    def policy_for(self, role: Role) -> Policy:
        policy = replace(self.permissions.policy, tools=role.tools)
        # The `allow` rules are meant for building, and must not let a read-only role write.
        allow = () if role.mode == "read-only" else policy.allow
        return replace(policy, mode=role.mode or policy.mode, allow=allow)

    @property
    def servers(self) -> dict[str, McpServer]:
        """The MCP servers that are not turned off."""
        return {name: server for name, server in self.mcp.items() if server.enabled}

    @property
    def reviews_before(self) -> bool:
        return self.review is True

    @property
    def reviews_after(self) -> bool:
        return self.review == "after"

    @property
    def agents_at_once(self) -> int:
        return MAX_AUTO_JOBS if self.jobs == "auto" else self.jobs

    @property
    def checks_at_once(self) -> int:
        # Suites that share a database through a port would wreck each other.
        if self.checks.parallel or self.permissions.ports:
            return self.checks.parallel or 1
        # On a cluster, each workspace has CPUs of its own.
        return self.agents_at_once + 1 if self.cluster.address else os.cpu_count() or 1

    @property
    def merge_checks(self) -> list[str]:
        """What every tree on the integration branch has to pass."""
        return list(dict.fromkeys([*self.verify, *self.checks.merge]))

    def merge_checks_for(self, cards: Iterable[Card]) -> list[str]:
        """The checks for a merged tree that adds these cards: the project's, then their own."""
        own = (check for card in cards for check in card.spec.verify)
        return list(dict.fromkeys([*self.merge_checks, *own]))

    def has_checks_for(self, card: Card | None) -> bool:
        """Whether any check judges its merged tree. None stands for a commit that a person made."""
        return bool(self.merge_checks_for([card] if card else []))

    def worktree_checks_for(self, card: Card) -> list[str]:
        """The checks that run in the card's worktree when its agent finishes."""
        return list(dict.fromkeys([*self.verify, *card.spec.verify]))


def _named(tables: dict[str, _Item], kind: str, name: str) -> _Item:
    if name not in tables:
        raise InvalidInput(
            f"fleet.toml has no [{kind}.{one_line(name)}].",
            f"{did_you_mean(name, tables)}It has: {', '.join(tables)}.",
        )
    return tables[name]
