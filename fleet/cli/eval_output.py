"""What `fleet eval` prints: its progress, its tables and its JSON."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field

from board.errors import InvalidInput
from fleet.cli.output import complain, indented, say, say_table
from fleet.evaluation.evaluating import EvalOptions, Evaluation
from fleet.evaluation.finding import Examined
from fleet.evaluation.tasks import LeftOut, Reason, Task
from fleet.formatting import count, listed, one_line, percent, short
from fleet.reports.scores import Result, Score

_SUBJECT_CHARS = 56
_DEEPEN = "This clone is shallow. Fetch more commits: git fetch --deepen 300"
_FIXES = {
    Reason.LEAKED: "Install the project in editable mode, or set share = [] under [workspace].",
    Reason.SETUP_FAILS: "Check setup in fleet.toml. It must also work on older commits.",
    Reason.FAILS_AFTER: "Tests run in a sandbox, with no network and no ignored files. Provide "
    "what they lack with setup, or with copy or share under [workspace], in fleet.toml.\n"
    "To run only a commit's own tests, pass --verify 'COMMAND {tests}'.",
    Reason.NO_TESTS: "Look further back with --commits, or name unusual test files with --tests.",
}


@dataclass
class EvalProgress:
    """Prints progress on standard error, so that standard output has only the report."""

    _notes: set[str] = field(default_factory=set)
    _explained: set[Reason] = field(default_factory=set)
    _trials: int = 0
    _judged: int = 0

    def note(self, text: str) -> None:
        if text not in self._notes:  # each task would repeat it
            self._notes.add(text)
            complain(f"Note: {text}")

    def searching(self, commands: Sequence[str], commits: int) -> None:
        tests = "; ".join(map(one_line, commands))
        complain(f"Looking for tasks in up to {count(commits, 'commit')}. The tests are: {tests}")

    def tried(self, finding: Examined) -> None:
        verdict = "a task" if isinstance(finding, Task) else f"left out, {finding.reason.text}"
        complain(f"  {_label(finding)}: {verdict}")
        # If every commit is going to fail alike, the user need not wait for the end to see why.
        if (
            isinstance(finding, LeftOut)
            and finding.detail
            and finding.reason not in self._explained
        ):
            self._explained.add(finding.reason)
            complain(indented(finding.detail, 6))

    def solving(self, tasks: int, trials: int, saved: int) -> None:
        self._trials = trials
        reused = f" Using {count(saved, 'saved result')}; --fresh starts again." if saved else ""
        complain(f"Found {count(tasks, 'task')}, with {count(trials, 'trial')} to run.{reused}")

    def judged(self, name: str, result: Result) -> None:
        self._judged += 1
        verdict = "solved" if result.solved else one_line(f"not solved, {result.reason}")
        complain(f"  [{self._judged}/{self._trials}] {result.commit[:8]} {name}: {verdict}")


def show(done: Evaluation) -> None:
    if done.scores:
        _show_results(done.tasks, done.scores)
    else:
        say((f"{count(len(done.tasks), 'task')}:", "bold"))
        for task in done.tasks:
            say(f"  {_label(task)}")
            say((indented(one_line(f"fails before: {listed(task.failing, 2)}"), 11), "dim"))
    if done.left_out:
        say()
        say((f"Left out {count(len(done.left_out), 'commit')}:", "bold"))
        say("\n".join(_reasons(done.left_out)))
        if leak := next((each for each in done.left_out if each.reason is Reason.LEAKED), None):
            say((f"A copy of {leak.commit[:8]}'s change is in {leak.detail}", "dim"))
    if done.scores:
        say()
        _show_scores(done.scores)
    for warning in done.warnings:
        say((warning, "yellow"))


def no_task(left_out: Sequence[LeftOut], *, is_shallow: bool) -> InvalidInput:
    cause = [f"No task can be made from {count(len(left_out), 'commit')}:", *_reasons(left_out)]
    if example := next((each for each in left_out if each.detail), None):
        cause += [f"For example, {example.commit[:8]}:", indented(example.detail)]
    reasons = {each.reason for each in left_out}
    fix = next((fix for reason, fix in _FIXES.items() if reason in reasons), None)
    fixes = [fix or "Look further back with --commits, or give another revision."]
    if is_shallow and Reason.NO_PARENT in reasons:
        fixes = [*fixes, _DEEPEN] if example else [_DEEPEN]
    return InvalidInput("\n".join(cause), "\n".join(fixes))


def too_few(done: Evaluation, options: EvalOptions, *, is_shallow: bool) -> str:
    seen = len(done.tasks) + len(done.left_out)
    text = f"Only {count(len(done.tasks), 'task')} of {options.tasks} could be made."
    if seen == options.commits:
        return f"{text} Look further back with --commits."
    return f"{text} {_DEEPEN}" if is_shallow else f"{text} There are no more commits."


def as_json(done: Evaluation) -> dict[str, object]:
    """What `--json` prints. These fields are public."""
    return {
        "tasks": [
            {"commit": t.commit, "subject": t.subject, "tests": t.tests, "failing": t.failing}
            for t in done.tasks
        ],
        "left_out": [asdict(each) for each in done.left_out],
        "scores": [_score_as_json(score) for score in done.scores],
        "stopped_by": done.stopped_by,
        "warnings": done.warnings,
    }


def _score_as_json(score: Score) -> dict[str, object]:
    return {
        "name": score.name,
        "model": score.model,
        "tried": len(score.results),
        "solved": score.solved,
        "rate": score.rate,
        "interval": score.interval,
        "turns": score.turns,
        "usage": asdict(score.usage),
        "computed_tokens": score.usage.computed,
        "cost": score.cost,
        "folder": str(score.folder),
        "results": [asdict(r) | {"computed_tokens": r.usage.computed} for r in score.results],
    }


def _show_results(tasks: Sequence[Task], scores: Sequence[Score]) -> None:
    verdicts = [{r.commit: "solved" if r.solved else "failed" for r in s.results} for s in scores]
    rows = [[_label(task), *(each.get(task.commit, "-") for each in verdicts)] for task in tasks]
    say_table([["task", *(score.name for score in scores)], *rows])


def _show_scores(scores: Sequence[Score]) -> None:
    heading = ["", "solved", "rate", "95% interval", "turns", "tokens computed", "cost"]
    say_table([heading, *map(_cells, scores)])
    say()
    for score in (score for score in scores if score.results):
        model = f" ({score.model})" if score.model else ""
        say((f"Diffs and logs of {score.name}{model}: {score.folder}", "dim"))


def _cells(score: Score) -> list[str]:
    computed = score.usage.computed
    return [
        score.name,
        f"{score.solved}/{len(score.results)}",
        percent(score.rate),
        " to ".join(map(percent, score.interval)) if score.interval else "-",
        str(score.turns),
        "-" if computed is None else short(computed),
        "-" if score.cost is None else f"{score.cost:.{2 if score.cost >= 0.1 else 4}f}",
    ]


def _reasons(left_out: Sequence[LeftOut]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for each in left_out:
        by_reason[each.reason].append(each.commit[:8])
    for reason, commits in sorted(by_reason.items(), key=lambda item: -len(item[1])):
        yield f"{len(commits):>5}  {reason.text}: {listed(commits, 3)}"


def _label(finding: Examined) -> str:
    return f"{finding.commit[:8]} {one_line(finding.subject, _SUBJECT_CHARS)}"
