"""Admission at real sizes, in the simulator. Its tokens and times are the same in every run."""

from dataclasses import replace

import pytest

from benchmarks.simulator.__main__ import auto
from benchmarks.simulator.fleets import Way, simulate
from benchmarks.simulator.workloads import FAMILIES, SHAPES
from subagents.admission.budgets import UnlimitedBudget


@pytest.mark.parametrize("shape", ["dense", "hybrid"])
@pytest.mark.parametrize(
    ("family", "most", "reports_cached"),
    [("typical", 1.15, False), ("slow-tools", 1.5, True), ("two-fleets", 1.3, True)],
)
def test_a_first_run_keeps_its_histories_where_all_at_once_loses_them(
    family, most, reports_cached, shape
):
    workload = FAMILIES[family].workload(seed=1, shape=SHAPES[shape], caches=2.5)
    admitted = simulate(workload, replace(auto(workload), reports_cached=reports_cached))
    all_at_once = simulate(workload, Way(UnlimitedBudget))
    assert admitted.computed_tokens < most * workload.floor < all_at_once.computed_tokens
