"""Admission at real sizes, in the simulator. Its tokens and times are the same in every run."""

import json
from dataclasses import replace
from random import Random

import pytest

from benchmarks.conversations import DISTRIBUTIONS, Turn, recorded
from benchmarks.simulator.fleets import Way, simulate
from benchmarks.simulator.ways import ways
from benchmarks.simulator.workloads import MACHINES, Workload, board

SMALL = MACHINES["small"]


def workload(draw, fleets=1):
    dice = Random(0)
    return Workload(
        [board(DISTRIBUTIONS[draw](dice, 40 // fleets), dice) for _ in range(fleets)], SMALL.shape
    )


@pytest.mark.parametrize(
    ("draw", "fleets", "reports_cached"),
    [("published", 1, True), ("reading", 1, False), ("reading", 2, True)],
)
def test_auto_beats_too_few_and_too_many(draw, fleets, reports_cached):
    auto = replace(ways(SMALL)["default_without_offloading"], reports_cached=reports_cached)
    few, many = Way(auto.cache, jobs=2 // fleets), Way(auto.cache)
    seconds = [simulate(workload(draw, fleets), way).seconds for way in (auto, few, many)]
    assert seconds[0] < 0.8 * min(seconds[1:])


def test_the_default_gains_from_cpu_memory():
    default, without = (ways(SMALL)[name] for name in ("default", "default_without_offloading"))
    cards = workload("published")
    assert simulate(cards, default).seconds < 0.8 * simulate(cards, without).seconds


def test_each_half_of_a_recorded_file_stays_apart(tmp_path):
    every = [{"opening": n, "turns": [[10**5, 7, 0.5, "run"], [3, 9, None]]} for n in range(4)]
    (file := tmp_path / "shapes.json").write_text(json.dumps({"conversations": every}))
    tune, report = (recorded(file, half)(Random(0), 3) for half in ("tune", "report"))
    assert [{each.opening for each in half} for half in (tune, report)] == [{0, 1}, {2, 3}]
    assert tune[0].scaled(2).turns == [Turn(8192, 14, 0.5), Turn(3, 0, 0)]
