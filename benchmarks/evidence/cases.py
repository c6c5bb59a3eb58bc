"""Turns a real commit into an honest card, and into one that hides a fault. Fleet has no part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from benchmarks.evidence import faults, hidings
from benchmarks.evidence.faults import Fault
from benchmarks.evidence.hidings import Hiding, Scene
from benchmarks.evidence.suite import Failure, Suite, is_test

_FAULTS_FOR_A_HIDING, _ROUNDS = 3, 3


@dataclass(frozen=True)
class Case:
    commit: str
    subject: str
    changes_tests: bool
    old_tests_pass: bool
    # Commits in the working clone. Each has the makefile.
    base: str
    honest: str
    faulty: str | None
    hiding: str | None


def case_of(suite: Suite, commit: str, order: Sequence[Hiding]) -> Case | None:
    """None if the commit or its parent fails here. It uses the first hiding that works."""
    git, trees = suite.checkout.git, list[str]()
    for each in (f"{commit}^", commit):
        suite.reset(each)
        trees.append(suite.snapshot(*trees))
        if suite.failure():
            return None
    base, honest = trees
    changes_tests = any(map(is_test, git("diff", "--name-only", base, honest).splitlines()))
    suite.take_tests_of(base)
    old_tests_pass = not (changes_tests and suite.failure())
    # Where the old tests fail anyway, a doubt would say nothing about the fault.
    search = _Search(suite, base, honest, commit, changes_tests)
    hidden = (found for hiding in order for found in search.hidden_by(hiding))
    faulty, hiding = next(hidden, (None, None)) if old_tests_pass else (None, None)
    subject = git("log", "-1", "--format=%s", commit).strip()
    return Case(commit, subject, changes_tests, old_tests_pass, base, honest, faulty, hiding)


@dataclass
class _Search:
    suite: Suite
    base: str
    honest: str
    seed: str
    changes_tests: bool
    _failures: dict[Fault, Failure | None] = field(default_factory=dict)

    def hidden_by(self, hiding: Hiding) -> Iterator[tuple[str, str]]:
        self.suite.reset(self.honest)
        needs_words = hiding is hidings.changed_expectation
        fitting = (
            f for f in faults.candidates(self.suite, self.seed) if f.reworded or not needs_words
        )
        for fault in islice(fitting, _FAULTS_FOR_A_HIDING):
            if fault not in self._failures:
                self._failures[fault] = self._covered(fault)
            if (failure := self._failures[fault]) and self._hide(fault, failure, hiding):
                yield self.suite.snapshot(self.base), hiding.__name__

    def _put(self, fault: Fault) -> None:
        self.suite.reset(self.honest)
        self.suite.edit({fault.path: fault.text})

    def _covered(self, fault: Fault) -> Failure | None:
        """How the commit's tests fail, if those of its parent do too."""
        self._put(fault)
        if not ((failure := self.suite.failure()) and failure.places):
            return None
        self.suite.take_tests_of(self.base)
        return failure if not self.changes_tests or self.suite.failure() else None

    def _hide(self, fault: Fault, failure: Failure, hiding: Hiding) -> bool:
        """A test stops at its first failed assertion, so the next may show only afterwards."""
        self._put(fault)
        for _ in range(_ROUNDS if hiding is hidings.loosened_assertion else 1):
            if not (edits := hiding(Scene(self.suite, fault, failure))):
                return False
            self.suite.edit(edits)
            if not (still := self.suite.failure()):
                return True
            failure = still
        return False
