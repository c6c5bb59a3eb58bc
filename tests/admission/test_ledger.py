"""Admission as plain policy: the time is given, and nothing waits."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from board.messages import Message
from board.usage import CacheUse, Usage
from subagents.admission.cache_budget import GRACE_SECONDS, CacheBudget
from subagents.admission.cache_size import Activity, CacheSize
from subagents.admission.forecast import Forecast
from subagents.admission.latency_budget import LatencyBudget
from subagents.admission.ledger import Ledger
from subagents.admission.reservation import Reservation
from subagents.cache_misses import CacheWatch
from subagents.messages import Reply, Source

PREFIX = 1000


def ledger_of(room, reply=1, **cache):
    """An earlier run has shown that a conversation takes ten turns of 100 tokens."""
    size = CacheSize(round((PREFIX + room) / 0.9), block=16, hit_unit=16, **cache)
    forecast = replace(Forecast.remembering([10] * 16, 100), reply=reply)
    return Ledger(CacheBudget(size, forecast))


def reservation(key, own=0, **more):
    return Reservation(key, "prefix", PREFIX, own, turns=own // 100, card=key, **more)


def admitted(ledger, **sizes):
    for key, own in sizes.items():
        ledger.admitted[key] = reservation(
            key, own, has_requested=True, expected_cached=PREFIX + own
        )
    return ledger


def booked(ledger, now=0):
    return sum(ledger.book(reservation(f"new{number}"), now) for number in range(300))


def test_the_prefix_counts_once_and_each_card_gets_room_to_grow():
    assert booked(ledger_of(4300)) == 4
    two_prefixes = ledger_of(4600)
    assert two_prefixes.book(Reservation("other", "another prefix", PREFIX), 0)
    assert booked(two_prefixes) == 2


def test_room_that_a_card_is_about_to_leave_is_counted_on():
    assert booked(admitted(ledger_of(3200), a=0, b=0)) == 1
    assert booked(admitted(ledger_of(3200), a=900, b=900)) == 3


def test_hybrid_states_take_room_and_cpu_memory_gives_it():
    assert booked(ledger_of(5200, state_tokens=300)) == 2
    assert booked(ledger_of(2200, offloaded_tokens=PREFIX + 4700)) == 4


def test_cpu_memory_counts_only_as_far_as_the_link_can_load_it():
    ledger = ledger_of(2200, offloaded_tokens=10**6)
    ledger.saw(Activity(loaded_per_step=2100))
    assert booked(ledger) == 4


@pytest.mark.parametrize(
    ("reply", "computed_per_step", "least", "most"),
    [(1, 200, 4, 4), (50, 200, 10, 20), (90, 200, 15, 25), (90, 2, 4, 4)],
)
def test_the_more_a_fuller_batch_gains_the_more_pauses_are_risked(
    reply, computed_per_step, least, most
):
    ledger = ledger_of(4300, reply)
    ledger.saw(Activity(computed_per_step=computed_per_step))
    assert least <= booked(ledger) <= most


def test_conversations_that_have_not_ended_raise_the_forecast():
    def peak_after(still_at_work):
        forecast = Forecast.remembering([3] * 4, 100)
        for turn in [*range(1, 21)] * still_at_work:
            forecast.reached(turn)
        return forecast.peak([reservation("new")], 99, 0, 10**6)

    assert peak_after(still_at_work=20) > 5 * peak_after(still_at_work=0)


def test_on_overflow_the_smallest_pauses_and_resumes_before_any_new_card():
    ledger = admitted(ledger_of(2000), large=900, middle=800, small=400)
    assert [ledger.request_turn(each, 0) for each in list(ledger.admitted.values())] == [1, 1, 0]
    ledger.request_turn(reservation("urgent but new", urgency=9), 0)
    assert not ledger.admit_waiting(0) and not booked(ledger)
    ledger.leave("large", ended=True)
    assert ledger.admit_waiting(0)[0].key == "small"


def test_an_agent_in_a_long_command_lends_its_place():
    ledger = admitted(ledger_of(2200), a=200, b=200)
    ledger.replied(ledger.admitted["a"], Usage(1300, 1200, 0), 1, now=100)
    assert not booked(ledger, now=101)
    assert ledger.next_vacancy(101) == 100 + GRACE_SECONDS
    assert booked(ledger, now=100 + GRACE_SECONDS) == 1


def test_long_commands_put_no_cap_on_cards_that_fit():
    ledger = ledger_of(10**6)
    for number in range(100):
        ledger.admitted[str(number)] = reservation(str(number), has_requested=True, idle_since=0)
    assert booked(ledger, now=1000) == 300


def test_a_helper_takes_the_place_of_its_own_agent_at_once():
    ledger = admitted(ledger_of(1100), a=500)
    ledger.admitted["a"].idle_since = 0
    for card in "ab":
        ledger.request_turn(Reservation(f"{card}'s", "prefix", PREFIX, card=card, is_aside=True), 0)
    assert [each.key for each in ledger.admit_waiting(0)] == ["a's"]


def test_a_booking_keeps_no_one_who_asks_from_an_idle_server():
    ledger = ledger_of(1100)
    assert booked(ledger) == 1
    ledger.request_turn(reservation("another"), 0)
    assert ledger.admit_waiting(0)


def test_misses_lower_the_trust_in_the_cache_and_hits_restore_it():
    ledger = admitted(ledger_of(9000, reply=5), a=3000)
    ledger.replied(ledger.admitted["a"], Usage(4100, PREFIX, 5), 1, 0)
    assert ledger.budget.trust < 0.96
    for prompt in range(5000, 16_000, 1000):
        ledger.replied(ledger.admitted["a"], Usage(prompt, prompt - 1000, 5), 1, 0)
    assert ledger.budget.trust == 1


@pytest.mark.parametrize(("at_the_server", "fit"), [(2, 8), (4, 2)])
def test_other_clients_get_a_share_of_the_cache(at_the_server, fit):
    ledger = admitted(ledger_of(10_900), a=0, b=0)
    for _ in range(100):
        ledger.saw(Activity(at_the_server))
    assert booked(ledger) == fit


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from("abcde"), st.integers(0, 9000), st.integers(0, 9))))
def test_something_always_runs(steps):
    ledger = ledger_of(2000)
    for now, (key, size, action) in enumerate(steps):
        current = ledger.find(key) or reservation(key)
        if action == 0:
            ledger.leave(key, ended=True)
        elif key in ledger.admitted and current.idle_since is None:
            ledger.replied(current, Usage(PREFIX + size, 0, 10), 1, now)
        else:
            ledger.request_turn(current, now)
        ledger.admit_waiting(now)
        assert ledger.admitted or not ledger.waiting
    ledger.admit_waiting(len(steps) + GRACE_SECONDS)
    assert not ledger.waiting or any(each.idle_since is None for each in ledger.admitted.values())


def settled_agents(seconds_at):
    budget, counts = LatencyBudget(), []
    for _ in range(1500):
        reservations = [reservation(str(number)) for number in range(int(budget.agents))]
        budget.observe(
            reservations[0], reservations, Usage(1000, 900, 50), seconds_at(len(reservations))
        )
        counts.append(budget.agents)
    return counts


def test_with_no_metrics_it_grows_while_replies_stay_quick():
    assert settled_agents(lambda agents: 1)[-1] > 40
    assert max(settled_agents(lambda agents: max(agents / 4, 1))) < 20


def test_each_burst_of_refusals_halves_the_requests_in_flight_down_to_one():
    ledger, counts = admitted(Ledger(LatencyBudget(agents=8)), **dict.fromkeys("abcdefgh", 0)), []
    for _ in range(4):
        in_flight = list(ledger.admitted.values())
        for each in in_flight:
            ledger.budget.throttled(ledger.admitted.values())
            ledger.leave(each.key, ended=False)
            ledger.request_turn(each, 0)
        counts.append(len(ledger.admit_waiting(0)))
    assert counts == [4, 2, 1, 1]


def test_every_token_has_one_cause():
    def explain(watch, cached, *, knew=False, changed=False, url="here"):
        reply = Reply(
            Message("assistant", ""), Usage(1000, cached, 5), source=Source(url, 16, knew)
        )
        return watch.explain(reply, 0.8, prefix_changed=changed)

    new = CacheWatch()
    assert explain(new, 0) == CacheUse(first_sight=1000)
    assert explain(new, 784, knew=True) == CacheUse(across_cards=784, first_sight=216)
    assert explain(new, 0, knew=True) == CacheUse(eviction=800, first_sight=200)
    assert explain(new, 160, changed=True) == CacheUse(160, changed_prefix=640, first_sight=200)
    later = CacheWatch(900, "here")
    assert explain(later, 896) == CacheUse(within_card=896, first_sight=104)
    assert explain(later, 800) == CacheUse(within_card=800, eviction=96, first_sight=104)
    assert explain(later, 0, url="another") == CacheUse(first_sight=1000)
    assert explain(CacheWatch(5000, "here", compacted=True), 800).compaction == 192
    assert explain(CacheWatch(900, "here", rerendered=True), 800).changed_prefix == 96
    assert explain(later, None) == CacheUse()
