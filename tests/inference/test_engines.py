"""Which data-parallel engine a conversation goes to."""

from subagents.admission.cache_size import CacheSize
from subagents.inference.engines import Engines
from subagents.messages import Prefix, Request

PREFIX = Prefix([], "system")


def engines_of(count):
    engines = Engines(None, lambda: None)
    engines.set_caches([CacheSize(10_000, 16, 16)] * count, None)
    return engines


async def rank_for(engines, card, conversation, **more):
    request = Request(card, PREFIX, [], conversation=conversation, **more)
    engine = engines.assign(request)
    await engine.gate.enter(request)
    return engine.rank


async def test_reviewers_of_cards_that_ran_elsewhere_are_spread_out():
    engines = engines_of(3)
    ranks = [await rank_for(engines, card, f"{card}/review", is_aside=True) for card in "abc"]
    assert ranks == [0, 1, 2]


async def test_a_card_that_comes_back_returns_to_its_engine():
    engines = engines_of(2)
    assert [await rank_for(engines, card, card) for card in "ab"] == [0, 1]
    engines.leave("a", ended=True)
    engines.leave("b", ended=True)
    assert engines.book("b", PREFIX, 0) and await rank_for(engines, "b", "b") == 1
