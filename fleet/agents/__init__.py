"""Sets up what all the agents of a run need: models, tools and the shared start of the prompt.

factory.py           Builds the agent for a role. Start here.

models.py            Connects the config's models, within the budget of `spending.py`.
forecasts.py         Remembers the sizes of conversations from one run to the next,
kept_forcing.py      and which models need every call forced.
prefixes.py          Builds the start of the prompt that all cards share.

toolbox.py           Starts the MCP servers, with `mcp_clients.py` and `mcp_logins.py`.
tool_audit.py        Checks what servers and skills tell an agent.
hubs.py              Connects one agent to its tools.
proposals.py         Takes the cards that an agent proposes.

external_agents.py   Starts outside agents, with the files of `external_logins.py`.
"""
