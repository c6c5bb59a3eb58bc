"""A forge in memory, over real bare repositories. `github.py` and `gitlab.py` give it an API."""

import itertools
import json
import re
import subprocess
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support.project import Scratch

WRITERS = ("author", "reviewer")
_IDS = itertools.count(1)


@dataclass
class Note:
    author: str
    body: str
    verdict: str | None = None
    commit: str | None = None
    thread: str | None = None
    path: str | None = None
    line: int | None = None
    is_resolved: bool = False
    is_draft: bool = False
    edits: int = 0
    id: int = field(default_factory=lambda: next(_IDS))


@dataclass
class Job:
    name: str
    log: str
    # "success", "failure", or "timeout".
    result: str = "failure"
    id: int = field(default_factory=lambda: next(_IDS))


@dataclass
class Topic:
    number: int
    author: str
    title: str
    body: str
    state: str = "open"
    notes: list = field(default_factory=list)
    label: str | None = None
    blockers: tuple = ()
    # The rest is for pull requests.
    branch: str | None = None
    target: str | None = None
    source_owner: str = "author"
    last_head: str | None = None
    edits: int = 0
    # Each commit that was pushed, with the target by which CI chose its checks.
    pushes: list = field(default_factory=list)

    @property
    def updated(self):
        """Long ago, so that no test has to wait for it to count as settled."""
        changes = timedelta(seconds=len(self.notes) + self.edits)
        return (datetime(2020, 1, 1, tzinfo=UTC) + changes).isoformat()


class MockSite(ThreadingHTTPServer):
    name, path = "app", "author/app"
    page_size = 100

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.tokens = {name: f"token-of-{name}" for name in (*WRITERS, "stranger")}
        self.topics = {}
        # By commit, every run of its checks, oldest first.
        self.jobs = {}
        # What the token may not have: "issues", "checks", "logs", "writing" and the like.
        self.withheld = set()
        # Answers to give before the real ones: each a status, headers and a body.
        self.next_answers = []
        self.errors = []
        subprocess.run(["git", "init", "-q", "--bare", self.git_url("author")], check=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()
        assert not self.errors

    def git_url(self, by, owner="author"):
        return str(self.folder / owner / "app.git")

    def git(self, *args, owner="author"):
        return Scratch(self.git_url(owner, owner), None).git(*args)

    def fork(self, by):
        self.git("clone", "-q", "--bare", ".", self.git_url(by, by))

    def create_pull(self, by, owner, branch, target, title, body):
        same = [p for p in self.requests() if (p.branch, p.source_owner) == (branch, owner)]
        assert not any(each.state == "open" for each in same), "a request already exists"
        assert len(title) <= 255 and len(body) <= 65_536
        self.git("rev-parse", "--verify", f"refs/heads/{target}")
        pull = self._add(by, title, body, branch=branch, target=target, source_owner=owner)
        assert self.head(pull.number)
        return pull

    def requests(self):
        return [each for each in self.topics.values() if each.branch]

    def pulls(self):
        return [vars(each) for each in self.requests()]

    def head(self, number):
        if (pull := self.topics[number]).state == "open":
            loose = self.folder / pull.source_owner / "app.git/refs/heads" / pull.branch
            if (head := loose.read_text().strip()) != pull.last_head:
                pull.last_head = head
                pull.pushes.append((head, pull.target))
        return pull.last_head

    def comment(self, number, text, by="reviewer", thread=None):
        notes = self.topics[number].notes
        path = next((each.path for each in notes if thread and each.thread == thread), None)
        notes.append(Note(by, text, thread=thread, path=path))

    def edit_comment(self, number, text, by="reviewer"):
        """Their latest."""
        note = [each for each in self.topics[number].notes if each.author == by][-1]
        note.body, note.edits = text, note.edits + 1

    def describe(self, number, text):
        self.topics[number].body = text

    def rename(self):
        self.path = "author/renamed"

    def forbid_force_pushes(self):
        self.git("config", "receive.denyNonFastForwards", "true")

    def start_draft(self, number, text, by):
        self.topics[number].notes.append(Note(by, text, "draft", self.head(number), is_draft=True))

    def review(self, number, text, verdict, line=None, by="reviewer"):
        notes = self.topics[number].notes
        notes.append(Note(by, text, verdict, self.head(number)))
        if line:
            notes.append(Note(by, line[2], thread=f"t{next(_IDS)}", path=line[0], line=line[1]))

    def said_by(self, login, number):
        notes = self.topics[number].notes
        return [(n.path, n.body) for n in notes if n.author == login and not n.is_draft]

    def retarget(self, pull, target):
        self.head(pull.number)
        pull.target = target

    def fail_check(self, number, name, log, result="failure"):
        self.jobs.setdefault(self.head(number), []).append(Job(name, log, result))

    def pass_check(self, number, name):
        self.fail_check(number, name, "", "success")

    def job(self, job_id):
        return next(job for jobs in self.jobs.values() for job in jobs if job.id == int(job_id))

    def merge(self, number, how, keep_branch=False):
        pull, head = self.topics[number], self.head(number)
        self.git("fetch", "-q", self.git_url(None, pull.source_owner), pull.branch)
        tree = self.git("merge-tree", "--write-tree", pull.target, head)
        parents = ["-p", pull.target, *(["-p", head] if how == "merge" else [])]
        said = self.git("log", "-1", "--format=%B", head) if how == "rebase" else pull.title
        self.git("branch", "-f", pull.target, self.git("commit-tree", tree, *parents, "-m", said))
        pull.state = "merged"
        for closed in map(int, re.findall(r"^Closes #(\d+)", pull.body, re.MULTILINE)):
            self.close(closed)
        if keep_branch:
            return
        self.git("branch", "-D", pull.branch, owner=pull.source_owner)
        for child in (each for each in self.requests() if each.target == pull.branch):
            self.on_target_deleted(child, pull)

    def on_target_deleted(self, child, parent):
        self.retarget(child, parent.target)

    def close(self, number):
        self.topics[number].state = "closed"

    def open_issue(self, title, body="", label="fleet", blockers=(), by="reviewer"):
        return self._add(by, title, body, label=label, blockers=blockers).number

    def is_open(self, number):
        return self.topics[number].state == "open"

    def _add(self, *fields, **more):
        number = len(self.topics) + 1
        return self.topics.setdefault(number, Topic(number, *fields, **more))


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle_any(self):
        site, address = self.server, urlsplit(self.path)
        length = int(self.headers["Content-Length"] or 0)
        if len(sent := self.rfile.read(length)) < length:  # a test has killed the runner
            return
        given = json.loads(sent or "{}")
        logins = {f"Bearer {token}": login for login, token in site.tokens.items()}
        try:
            if site.next_answers:
                answer = site.next_answers.pop(0)
            elif login := logins.get(self.headers["Authorization"]):
                answer = site.answer(
                    login, self.command, address.path, parse_qs(address.query), given
                )
            else:
                answer = 401, {}, {"message": "Bad credentials"}
        except Exception as error:
            site.errors.append(error)
            answer = 500, {}, repr(error)
        status, headers, body = answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    do_GET = do_POST = do_PUT = handle_any
