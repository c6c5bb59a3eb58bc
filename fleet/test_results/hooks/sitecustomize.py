"""Makes unittest report each test. Every Python of a check loads this as it starts.

It runs in the project's own interpreter, so it imports nothing of fleet's, and as little else as
it can.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _row(test: Any, state: str, message: str = "") -> list[str]:
    if type(test).__name__ == "_SubTest":  # it fails its test
        test = test.test_case
    kind = type(test)
    if kind.__module__ == "unittest.loader":  # it stands for a module that was not loaded
        return [test.id().split(".", 3)[3].replace(".", "/") + ".py", "", state, message]
    if kind.__module__.startswith("unittest."):  # a class or a module that failed to set up
        return [test.id(), "", state, message]
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__
    return [file, f"{kind.__name__}::{test.id().rpartition('.')[2]}", state, message]


def _write(result: Any, report: str) -> None:
    import json

    rows = [_row(test, "passed") for test in vars(result).pop("_fleet_started", ())]
    rows += [_row(test, "skipped") for test, _ in result.skipped + result.expectedFailures]
    rows += [_row(test, "failed") for test in result.unexpectedSuccesses]
    rows += [_row(test, "failed", str(text)) for test, text in result.failures + result.errors]
    with open(report, "a", encoding="utf-8") as file:  # noqa: PTH123
        file.writelines(json.dumps(row) + "\n" for row in {(*r[:2],): r for r in rows}.values())


def _patch_unittest() -> None:
    result, loader = (sys.modules[f"unittest.{name}"] for name in ("result", "loader"))
    start, stop = result.TestResult.startTest, result.TestResult.stopTestRun
    report = f"{os.environ['FLEET_REPORTS']}/unittest-{os.environ['FLEET_PYTHON']}"

    def start_test(self: Any, test: Any) -> None:
        os.environ["FLEET_IN_A_TEST"] = "1"
        vars(self).setdefault("_fleet_started", []).append(test)
        start(self, test)

    def stop_test_run(self: Any) -> None:
        stop(self)
        try:  # noqa: SIM105
            _write(self, report)
        except (
            Exception
        ):  # a runner may keep its results in another shape, and must not fail for it
            pass

    result.TestResult.startTest, result.TestResult.stopTestRun = start_test, stop_test_run
    loader.TestLoader.testNamePatterns = os.environ.get("FLEET_UNITTESTS", "").split() or None


class _Watcher:
    """Waits for unittest to be imported, which most programs never do."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "unittest.main" and {"FLEET_REPORTS", "FLEET_PYTHON"} <= os.environ.keys():
            _patch_unittest()


def _start() -> None:
    is_nested = "PYTEST_CURRENT_TEST" in os.environ or "FLEET_IN_A_TEST" in os.environ
    os.environ["FLEET_PYTHON"] = "nested" if is_nested else str(os.getpid())
    sys.meta_path.insert(0, _Watcher())
    # This file hides the environment's own one of this name, if it has one.
    sys.path[:] = [each for each in sys.path if each != __file__.rpartition("/")[0]]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


if __name__ == "sitecustomize":
    _start()
