"""Admission as plain policy: the time is given, and nothing waits."""

from hypothesis import given, settings
from hypothesis import strategies as st

from board.messages import Message
from board.usage import CacheUse, Usage
from subagents.admission.budgets import CacheBudget, LatencyBudget, Reservation
from subagents.admission.ledger import GRACE_SECONDS, Ledger
from subagents.cache_misses import CacheWatch
from subagents.inference.probe import cache_in
from subagents.messages import Reply, Source

PREFIX = 1000


def ledger_of(capacity, typical=1000):
    return Ledger(CacheBudget(capacity, block=16, typical=typical, growth=100))


def reservation(key, own=0, **more):
    return Reservation(key, "prefix", PREFIX, own, **more)


def admitted(ledger, **sizes):
    for key, own in sizes.items():
        ledger.admitted[key] = reservation(
            key, own, underway=True, has_requested=True, expected_cached=PREFIX + own
        )
    return ledger


def booked(ledger, now=0):
    return sum(ledger.book(reservation(f"new{number}"), now) for number in range(100))


def test_the_prefix_counts_once_and_each_card_gets_room_to_grow():
    assert booked(ledger_of(PREFIX + 5100)) == 5
    two_prefixes = ledger_of(PREFIX + 5100)
    assert two_prefixes.book(Reservation("other", "another prefix", PREFIX), 0)
    assert booked(two_prefixes) == 3


def test_room_that_a_card_is_about_to_leave_is_counted_on():
    assert booked(admitted(ledger_of(PREFIX + 3100), a=0, b=0)) == 1
    assert booked(admitted(ledger_of(PREFIX + 3100), a=900, b=900)) == 3


def test_on_overflow_the_smallest_pauses_and_resumes_before_any_new_card():
    ledger = admitted(ledger_of(PREFIX + 3000), large=1800, middle=900, small=400)
    for each in list(ledger.admitted.values()):
        ledger.request_turn(each)
    ledger.request_turn(reservation("urgent but new", urgency=9))
    ledger.admit_waiting(0)
    assert list(ledger.admitted) == ["large", "middle"] and not booked(ledger)
    ledger.budget.capacity -= 1000
    ledger.leave("large", ended=False)
    ledger.admit_waiting(0)
    assert list(ledger.admitted)[:2] == ["middle", "small"]


def test_an_agent_in_a_long_command_gives_up_its_place():
    ledger = admitted(ledger_of(PREFIX + 2100), a=500, b=500)
    ledger.replied(ledger.admitted["a"], Usage(1500, 1500, 0), 1, now=100)
    assert not booked(ledger, now=100.5)
    assert 100 < ledger.next_vacancy(100.5) <= 100 + GRACE_SECONDS
    assert booked(ledger, now=100 + GRACE_SECONDS) and list(ledger.away) == ["a"]


def test_a_booking_keeps_no_one_who_asks_from_an_idle_server():
    ledger = ledger_of(PREFIX + 1100)
    assert booked(ledger) == 1
    ledger.request_turn(reservation("its helper"))
    ledger.admit_waiting(0)
    assert not ledger.waiting


def test_misses_shrink_the_ledger_and_hits_restore_it():
    ledger = admitted(ledger_of(PREFIX + 9000), a=3000, b=3000)
    ledger.replied(ledger.admitted["a"], Usage(4100, PREFIX, 0), 1, 0)
    assert not booked(ledger)
    for _ in range(30):
        ledger.replied(ledger.admitted["a"], Usage(4100, 4096, 0), 1, 0)
    assert ledger.budget.share == 1 and booked(ledger)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from("abcde"), st.integers(0, 9000), st.integers(0, 9))))
def test_something_always_runs(steps):
    ledger = ledger_of(3000)
    for now, (key, size, action) in enumerate(steps):
        current = ledger.find(key) or reservation(key)
        if action == 0:
            ledger.leave(key, ended=True)
        elif key in ledger.admitted and current.idle_since is None:
            ledger.replied(current, Usage(PREFIX + size, 0, 10), 1, now)
        else:
            ledger.request_turn(current)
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


def test_a_burst_of_429s_halves_it_once():
    budget, reservations = (
        LatencyBudget(agents=8),
        [reservation(str(number)) for number in range(8)],
    )
    for _ in reservations:
        budget.throttled(reservations)
    assert budget.agents == 4


def test_the_capacity_is_read_from_new_and_old_servers():
    def metrics(**labels):
        pairs = ",".join(f'{name}="{value}"' for name, value in labels.items())
        return f"# HELP x\nother 1\nvllm:cache_config_info{{{pairs}}} 1.0\n"

    old = {"block_size": 16, "num_gpu_blocks": 100}
    assert cache_in(metrics(**old)) == {"capacity": 1600, "block": 16}
    assert cache_in(metrics(**old, kv_cache_size_tokens=900))["capacity"] == 900
    assert cache_in(metrics(**old, enable_prefix_caching=False)) == cache_in("<html>") == {}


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
