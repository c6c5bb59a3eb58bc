"""The config's models. Each is connected when it is first needed."""

import asyncio
import json
from collections.abc import Callable
from contextlib import AsyncExitStack

from board.store import Store
from board.store.facts import Fact
from fleet.agents.forecasts import remembered
from fleet.agents.kept_forcing import kept_forcing
from fleet.agents.spending import beside_questions
from fleet.config import variables
from fleet.config.schema import Config, PriceSettings
from fleet.notices import Notices
from subagents.inference.capabilities import CapabilityCheck
from subagents.inference.client import Client
from subagents.inference.endpoint import Endpoint, Price
from subagents.inference.forcing import Forcing
from subagents.inference.pool import Pool
from subagents.inference.replica import Replica
from subagents.messages import Prefix
from subagents.model import Model


def endpoints_for(config: Config, tier: str) -> list[Endpoint]:
    model, wanted_by = config.model_named(tier), f"[models.{tier}]"
    headers = variables.expand_headers(model.headers, wanted_by)
    if model.api_key_env:
        headers["Authorization"] = f"Bearer {variables.api_key(model.api_key_env, wanted_by)}"
    return [
        Endpoint(
            url,
            model.model,
            headers,
            window=model.context,
            max_tokens=model.max_tokens,
            tool_choice=model.tool_choice,
            temperature=model.temperature,
            reasoning_effort=model.reasoning_effort,
            stall_seconds=model.stall,
            api=model.api,
            images=model.images,
            extra_body=model.extra_body,
            price=_price(model.price) if model.price else None,
        )
        for url in model.base_url
    ]


def _price(given: PriceSettings) -> Price:
    cached = given.input if given.cached is None else given.cached
    cache_write = given.input if given.cache_write is None else given.cache_write
    return Price(given.input, cached, cache_write, given.output)


class Models:
    def __init__(
        self,
        config: Config,
        store: Store,
        notices: Notices,
        stack: AsyncExitStack,
        replay_model: Model | None = None,
    ) -> None:
        """If a `replay_model` is given, it replaces every model."""
        self._config = config
        self._store = store
        self._notices = notices
        self.spending = beside_questions(config.budget, store)
        self._stack = stack
        self._replay_model = replay_model
        self._replicas: dict[str, list[Replica]] = {}
        self._kept_forcing: dict[str, dict[str, Forcing]] = {}
        self._pools: dict[str, Pool] = {}
        self._tried: set[str] = set()
        self._connecting = asyncio.Lock()
        self.on_capacity: Callable[[], None] = lambda: None

    async def get(self, tier: str, *, for_tools: bool = True) -> Model:
        if self._replay_model:
            return self._replay_model
        async with self._connecting:
            if tier not in self._pools:
                self._pools[tier] = await self._connect(tier)
            if for_tools and tier not in self._tried:
                await self._try(self._pools[tier])
                self._tried.add(tier)
        return self._pools[tier]

    def book(self, tier: str, key: str, prefix: Prefix, urgency: int) -> bool:
        return tier not in self._pools or self._pools[tier].book(key, prefix, urgency)

    def release(self, key: str, *, ended: bool = False) -> None:
        """Free the conversation's reservation. If it has `ended`, admission learns its size."""
        for pool in self._pools.values():
            pool.release(key, ended=ended)

    def _capacity_freed(self) -> None:
        self.on_capacity()

    async def _connect(self, tier: str) -> Pool:
        settings = self._config.model_named(tier)
        tiers = [await self._replicas_of(each) for each in (tier, *settings.fallback)]
        pool = Pool(tiers, settings.patience, self._notices.post)
        await pool.connect()
        return pool

    async def _replicas_of(self, tier: str) -> list[Replica]:
        if tier not in self._replicas:
            forecast = None
            if self._config.jobs == "auto":
                forecast = await self._stack.enter_async_context(remembered(self._store, tier))
            self._replicas[tier] = [
                Replica(
                    await self._client(each), self._notices.post, self._capacity_freed, forecast
                )
                for each in endpoints_for(self._config, tier)
            ]
        return self._replicas[tier]

    async def _client(self, endpoint: Endpoint) -> Client:
        enter, url = self._stack.enter_async_context, endpoint.base_url
        if url not in self._kept_forcing:
            self._kept_forcing[url] = await enter(kept_forcing(self._store, url))
        return await enter(Client.open(endpoint, self._kept_forcing[url], self.spending))

    async def _try(self, pool: Pool) -> None:
        """Check that the model can call a tool. A success is remembered on the board."""
        store, endpoint = self._store, pool.primary.client.endpoint
        key = json.dumps([endpoint.base_url, endpoint.model, endpoint.tool_choice])
        if not await store.get_fact(Fact.TRIAL, key):
            await CapabilityCheck(pool, endpoint).first_turn()
            async with store.write() as tx:
                await tx.set_fact(Fact.TRIAL, key, True)
