"""Sends requests to one model on one server. `Replica` does the retrying."""

import json
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import astuple, replace
from typing import Any, Self

import httpx2
import msgspec

from board.messages import Message, ToolCall
from board.tokens import CHARS_PER_TOKEN
from board.usage import Usage
from mcp_servers.text import encodable, map_texts
from subagents.inference import adjustments, metering
from subagents.inference.adjustments import Adjustment
from subagents.inference.apis import Api, Completion, Json, settings
from subagents.inference.apis.selection import choose_api, open_api
from subagents.inference.endpoint import Endpoint
from subagents.inference.failures import (
    BrokenReply,
    NotAStream,
    Refusal,
    ServerError,
    TransientError,
)
from subagents.inference.forcing import Forcing, ForcingTally
from subagents.inference.http import RANK_HEADER, http_client
from subagents.inference.probe import Probe
from subagents.inference.stream_watch import StreamWatch
from subagents.messages import Reply, Request
from subagents.model import LiveOutput, Meter, NullMeter, WindowFull
from subagents.text_calls import recover

# What reading a stream raises when the stream does not have the shape of its API.
_MALFORMED = (httpx2.SSEError, ValueError, TypeError, LookupError, AttributeError, RuntimeError)


class Client:
    _api: Api

    def __init__(
        self,
        http: httpx2.AsyncClient,
        endpoint: Endpoint,
        kept_forcing: dict[str, Forcing],
        meter: Meter,
    ) -> None:
        """`kept_forcing` has what earlier runs learned of each model. The client adds to it."""
        self.http = http
        self.endpoint = endpoint
        self.probed = False
        self._kept_forcing = kept_forcing
        self._meter = meter
        self._tally = ForcingTally()
        self._has_left_out_images = False
        # For each conversation, how many of its first messages the server takes only as plain.
        self._plain_messages: dict[str, int] = {}

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        endpoint: Endpoint,
        kept_forcing: dict[str, Forcing] | None = None,
        meter: Meter | None = None,
    ) -> AsyncIterator[Self]:
        async with http_client(endpoint) as http:
            yield cls(
                http, endpoint, {} if kept_forcing is None else kept_forcing, meter or NullMeter()
            )

    @property
    def name(self) -> str:
        return str(self.endpoint.model)

    @property
    def window(self) -> int | None:
        return self.endpoint.window

    @property
    def notices(self) -> Iterator[str]:
        """What the user should know of the changes that fleet has made to its requests."""
        for key in self.endpoint.ignored_settings:
            yield f"{self.name} refuses your {key}, so it is not sent."
        if self._tally.forced and self.endpoint.forcing:
            yield f"{self.name} mostly replies with text, so fleet forces a call in every reply."
        if self._has_left_out_images:
            yield f"{self.name} does not take images, so it gets a note instead."

    async def probe(self) -> None:
        if not self.probed:
            found = await Probe(self.http, self.endpoint).run()
            self._api = open_api(self.http, found)
            forcing = self._kept_forcing.get(str(found.model), Forcing.NONE)
            self.endpoint = replace(found, api=choose_api(found), forcing=forcing)
            self.probed = True

    async def complete(self, request: Request, live_output: LiveOutput, rank: int = 0) -> Reply:
        """`rank` picks the engine, if the server has several. It would pick one by load alone."""
        headers = {RANK_HEADER: str(rank)} if len(self.endpoint.caches) > 1 else {}
        endpoint, request = self.endpoint, self._with_plain_start(request)
        while True:
            try:
                completion = await self._stream(endpoint, request, live_output, headers)
            except ServerError as error:
                failure = error.explain(endpoint)
                if not (adjusted := self._adjusted(endpoint, request, _remedies(error, failure))):
                    raise failure from None
                endpoint = adjusted
            else:
                reply = _reply(endpoint, request, completion)
                self._learn(endpoint, request, completion.thought or reply.shows_thinking)
                self._learn_forcing(settings.forcing(endpoint, request), request, reply)
                return reply

    def _with_plain_start(self, request: Request) -> Request:
        if request.rewritten:
            self._plain_messages.pop(request.conversation, None)
        count = self._plain_messages.get(request.conversation, 0)
        plain = (replace(message, model="") for message in request.messages[:count])
        return replace(request, messages=[*plain, *request.messages[count:]])

    async def _stream(
        self,
        endpoint: Endpoint,
        request: Request,
        live_output: LiveOutput,
        headers: Mapping[str, str],
    ) -> Completion:
        limit = settings.max_tokens(endpoint, request) or endpoint.max_tokens
        watch = StreamWatch(
            live_output, limit, endpoint.stall_seconds or endpoint.kind.stall_seconds
        )
        body = self._body(endpoint, request)
        try:
            async with watch.running():
                completion = await self._metered(request, watch, body, headers)
            return replace(completion, message=_storable(completion.message, self.name))
        except _MALFORMED as error:
            raise NotAStream(
                f"its reply is not a stream of the {endpoint.api} API: {error}"
            ) from error
        except httpx2.RequestError as error:
            raise TransientError.from_connection(error) from error

    async def _metered(
        self, request: Request, watch: StreamWatch, body: Json, headers: Mapping[str, str]
    ) -> Completion:
        """Every request to a model passes here, so none escapes the budget."""
        self._meter.check()
        try:
            completion = await self._api.stream(body, headers, watch)
        except BaseException as error:  # a request that is cancelled has been paid for too
            if watch.chars or not metering.is_free(error):
                self._charge(metering.billed(Usage(), request, watch.chars // CHARS_PER_TOKEN))
            raise
        usage = metering.billed(completion.usage, request, completion.message.tokens)
        self._charge(usage, completion.cache_write_tokens)
        return completion

    def _charge(self, usage: Usage, cache_write_tokens: int = 0) -> None:
        price = self.endpoint.price
        self._meter.add(usage.computed or 0, (price and price.of(usage, cache_write_tokens)) or 0)

    def _body(self, endpoint: Endpoint, request: Request) -> Json:
        omitted = {adjustments.OMITTED_FIELDS.get(each) for each in endpoint.adjustments}
        fields = self._api.body(endpoint, request).items()
        sent = {name: value for name, value in fields if value is not None and name not in omitted}
        return {**sent, **endpoint.extra_body}

    def _adjusted(
        self, endpoint: Endpoint, request: Request, remedies: Iterable[Adjustment]
    ) -> Endpoint | None:
        """The endpoint with the first adjustment that makes a difference to the request."""
        refused = self._body(endpoint, request)
        tries = (replace(endpoint, adjustments=endpoint.adjustments | {each}) for each in remedies)
        return next((each for each in tries if self._body(each, request) != refused), None)

    def _learn(self, used: Endpoint, request: Request, thought: bool) -> None:
        """Keep adjustments only after a success: a refusal may name a part for another reason."""
        kept = self.endpoint.adjustments | (used.adjustments - adjustments.FOR_ONE_CONVERSATION)
        thinks = self.endpoint.thinks or thought
        self.endpoint = replace(self.endpoint, adjustments=kept, thinks=thinks)
        if request.image_data and not used.takes_images:
            self._has_left_out_images = True
        if request.conversation and Adjustment.PLAIN_HISTORY in used.adjustments:
            self._plain_messages[request.conversation] = len(request.messages)

    def _learn_forcing(self, used: Forcing, request: Request, reply: Reply) -> None:
        if not request.conversation:
            return
        if not request.idle_replies:
            self._tally.turns += 1
        elif used > self.endpoint.forcing and (reply.message.calls or recover(reply.message).calls):
            self._tally.forced += 1
            if self._tally.is_mostly_forced:
                self.endpoint = replace(self.endpoint, forcing=used)
                self._kept_forcing[self.name] = used


def _reply(endpoint: Endpoint, request: Request, completion: Completion) -> Reply:
    usage, price = completion.usage, endpoint.price
    return Reply(
        completion.message,
        usage,
        price.of(usage, completion.cache_write_tokens) if price else None,
        completion.cut_off,
        had_thinking_room=settings.thinks(endpoint, request),
        had_least_effort=endpoint.has_least_effort,
    )


def _remedies(error: ServerError, failure: Exception) -> Iterable[Adjustment]:
    match failure:
        case WindowFull():
            return [Adjustment.REST_OF_WINDOW]
        case Refusal() if error.is_about_images:
            return [Adjustment.NO_IMAGES]
        case Refusal():
            return adjustments.suggested_by(error.text)
        case BrokenReply() if "schema conversion" in error.text:  # llama.cpp answers 500 for this
            return [Adjustment.PLAIN_SCHEMAS, Adjustment.NO_JSON_REPLY]
    return []


def _storable(message: Message, model: str) -> Message:
    """JSON from a server can hold what the board and the next request cannot."""
    calls = (ToolCall(*map(encodable, astuple(call))) for call in message.calls)
    return replace(
        message,
        model=model,
        text=encodable(message.text),
        calls=tuple(calls),
        reasoning=encodable(message.reasoning),
        reasoning_details=_valid_json(message.reasoning_details),
        provider_data=_valid_json(message.provider_data),
    )


def _valid_json(value: object) -> Any:
    # msgspec writes NaN and infinity, which JSON does not have, as null.
    return json.loads(msgspec.json.encode(map_texts(value, encodable)))
