"""Admission, replicas and the cache's accounts, through whole runs. The model is scripted."""

import asyncio
import json
from collections import defaultdict
from itertools import starmap

import pytest

from fleet.agents.forecasts import remembered
from fleet.api import Fleet
from subagents.admission import cache_budget
from subagents.admission.forecast import Forecast
from tests.support.scripted_server import Step, after, bash, call, finish, title_of, together, write


def as_vllm(server, *capacities):
    server.models[0] |= {"owned_by": "vllm", "max_model_len": 10_000}
    line = 'vllm:cache_config_info{{engine="{}",block_size="16",kv_cache_size_tokens="{}"}} 1\n'
    server.routes["/metrics"] = "".join(starmap(line.format, enumerate(capacities)))


def ranks_by_title(server):
    ranks = defaultdict(set)
    for body, headers in zip(server.raw, server.headers, strict=True):
        if body not in server.trials:
            ranks[title_of(body)].add(headers["X-data-parallel-rank"])
    return ranks


@pytest.mark.parametrize(("capacity", "fit"), [(500, 1), (100_000, 6)])
def test_auto_starts_as_many_cards_as_the_cache_holds(project, capacity, fit):
    as_vllm(project.server, capacity)
    meet = together(fit)
    for number in range(6):
        first = write(f"{number}")
        project.add(f"c{number}", steps=[meet(first) if number < fit else first, finish()])
    events = [json.loads(line)["type"] for line in project.fleet("run", "--json").splitlines()]
    assert events[: events.index("reply")].count("card_started") == fit
    assert len(project.landed()) == 6


def test_a_later_run_starts_from_the_sizes_of_the_last(project):
    as_vllm(project.server, 100_000)
    project.add("a", steps=[write("1"), write("2"), finish()])
    project.fleet("run")

    async def forecast():
        async with Fleet.open(project.root) as fleet, remembered(fleet.store, "default") as found:
            return found

    assert (later := asyncio.run(forecast())).lengths == [3] and later.growth != Forecast().growth


@pytest.mark.parametrize("jobs", ["auto", "2"])
def test_a_card_and_its_helper_keep_to_one_data_parallel_engine(project, jobs):
    as_vllm(project.server, 500, 500)
    meet = together(2)
    project.server.scripts["helper"] = [finish("Seen.")]
    project.add("a", steps=[meet(write("a")), write("a2"), meet(finish())])
    project.add("b", steps=[meet(write("b")), call("delegate", task="Look"), meet(finish())])
    project.fleet("run", "--jobs", jobs)
    ranks = ranks_by_title(project.server)
    assert (ranks["a"], ranks["b"], ranks["helper"]) == ({"0"}, {"1"}, {"1"})


def test_a_server_with_one_engine_is_told_no_rank(project):
    as_vllm(project.server, 100_000)
    project.add("a")
    project.fleet("run")
    assert ranks_by_title(project.server)["a"] == {None}


def test_a_number_of_jobs_is_not_second_guessed(project):
    as_vllm(project.server, 500)
    meet = together(3)
    for card in "abc":
        project.add(card, steps=[meet(write(card)), meet(finish())])
    project.fleet("run", "--jobs", "3")
    assert len(project.landed()) == 3


def test_a_card_takes_the_place_of_one_in_a_long_command(project, monkeypatch, tmp_path):
    monkeypatch.setattr(cache_budget, "GRACE_SECONDS", 0.01)
    as_vllm(project.server, 500)
    project.configure('permissions.sandbox = "off"')
    flag = tmp_path / "flag"
    project.add(
        "slow", steps=[bash(f"until test -f {flag}; do sleep 0.05; done; touch s"), finish()]
    )
    project.add("quick", steps=[after(flag.touch, write("q")), finish()])
    project.fleet("run")
    assert sorted(project.landed()) == ["quick", "slow"]


def test_a_helper_runs_though_its_parent_fills_the_cache(project):
    as_vllm(project.server, 500)
    project.server.scripts["helper"] = [finish("Seen.")]
    project.add("a", steps=[call("delegate", task="Look"), write("a"), finish()])
    project.fleet("run")
    assert project.server.results("a")[0] == "Seen."


def test_the_critical_path_goes_first_and_only_vllm_is_told(project):
    as_vllm(project.server, 500)
    project.add("leaf")
    project.add("root")
    project.add("middle", "--after", "root")
    project.add("end", "--after", "middle")
    project.fleet("run")
    sent = {title_of(request): request.get("priority") for request in project.server.requests}
    assert sent == {"root": -2, "middle": -1, "leaf": None, "end": None}
    assert next(iter(sent)) == "root"

    del project.server.models[0]["owned_by"]
    project.add("a")
    project.add("b", "--after", "a")
    project.fleet("run")
    assert "priority" not in project.server.requests_of("a")[0]


def test_a_card_stays_with_its_replica_and_moves_when_that_dies(project, other_server, monkeypatch):
    monkeypatch.delenv("FLEET_BASE_URL")
    first, second = project.server, other_server
    project.configure(f'models.default.base_url = ["{first.url}", "{second.url}"]')
    meet = together(2)
    for card in "ab":
        steps = [
            meet(write(card, "1")),
            write(card, "2"),
            write(card, "3"),
            write(card, "4"),
            finish(),
        ]
        project.add(card, steps=steps)
        second.scripts[card] = [*steps[:3], Step(status=503)]
    project.fleet("run")
    servers = {
        card: [event["server"] for event in project.events(card, "reply")]
        for card in project.landed()
    }
    assert servers == {"a": [first.url] * 5, "b": [second.url] * 3 + [first.url] * 2}


def test_hits_and_misses_are_shown_for_each_card_and_run(project):
    def counted(prompt, cached, step):
        def answer(_):
            details = {"prompt_tokens_details": {"cached_tokens": cached}}
            project.server.usage = {"prompt_tokens": prompt, "completion_tokens": 0, **details}
            return step

        return answer

    steps = [
        counted(1280, 0, write("1")),
        counted(1408, 1280, write("2")),
        counted(1500, 128, finish()),
    ]
    project.add("a", steps=steps)
    project.add("b", "--after", "a", steps=[counted(1280, 1152, write("b") + finish())])
    said = project.fleet("run")
    assert "1.2k (21%) across cards" in said and "1.3k (23%) eviction" in said
    cache = {name: number for name, number in project.card("a")["cache"].items() if number}
    assert cache == {"within_card": 1408, "first_sight": 1500, "eviction": 1280}
    assert "eviction" in project.fleet("show", "a")

    project.commit({"AGENTS.md": "A new rule."})
    project.add("c", steps=[counted(1280, 0, write("c") + finish())])
    last = json.loads(project.fleet("run", "--json").splitlines()[-1])
    assert last["cache"]["changed_prefix"] > 1000 and sum(last["cache"].values()) == 1280
