"""The plots' figures, from logs that are written out."""

import pytest

from fleet.reports.series import over_time, round_seconds, round_top
from fleet.reports.timeline import Timeline
from tests.reports.test_timeline import log_of


@pytest.mark.parametrize(("value", "top"), [(0, 2), (2.1, 4), (9, 10), (10, 10), (941, 1000)])
def test_an_axis_ends_at_a_round_number(value, top):
    assert round_top(value) == top


@pytest.mark.parametrize(("seconds", "step"), [(1, 0.2), (100, 30), (8 * 3600, 7200), (9e4, 18000)])
def test_steps_are_round_times(seconds, step):
    assert round_seconds(seconds, 6) == step


def test_each_moment_of_a_run_is_in_one_step():
    log = log_of("""
        : 0 run, 100.5 end
        a: 0 start, 0 ask, 3 reply, 3 finish, 4 land
        b: 0 start, 0 ask, 100.5 reply, 100.5 finish, 100.5 land
    """)
    step, (at_work, speed, hits) = over_time(Timeline.of_last_run(log))
    assert step == 2
    assert at_work.values == [2, 1.5] + [1] * 48
    assert (at_work.overall, at_work.top, speed.overall) == (1, 2, 0)
    assert hits.values == [None, 0] + [None] * 47 + [0]
