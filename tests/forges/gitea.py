"""A real Gitea on loopback, and what people do on it."""

import contextlib
import itertools
import os
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import httpx

from tests.support.waiting import until

_SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
_NUMBERS = itertools.count()
# One for all calls, since each new client loads the certificates. It keeps no connection open.
_HTTP = httpx.Client(timeout=60, trust_env=False, limits=httpx.Limits(max_keepalive_connections=0))


def installed(name):
    return shutil.which(name, path=os.pathsep.join([f"{sys.prefix}/tools/bin", os.environ["PATH"]]))


@contextlib.contextmanager
def serving(folder):
    """Gives the server's address and a token for each of its accounts."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "app.ini").write_text(_SETTINGS.format(port=port))
    gitea = [installed("gitea"), "--work-path", folder, "--config", folder / "app.ini"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": "git"}
    url, password = f"http://127.0.0.1:{port}", secrets.token_hex()
    subprocess.run([*gitea, "migrate"], env=env, check=True, capture_output=True)
    first = ["--admin", "--username", "admin", "--email", "admin@example.com"]
    create = [*gitea, "admin", "user", "create", *first, "--password", password]
    subprocess.run(create, env=env, check=True, capture_output=True)
    with (
        Path(folder, "log").open("w") as log,
        subprocess.Popen([*gitea, "web"], env=env, stdout=log, stderr=log) as server,
        httpx.Client(base_url=f"{url}/api/v1", auth=("admin", password), trust_env=False) as admin,
    ):
        try:
            until(lambda: _is_up(admin))
            tokens = {n: _account(admin, n) for n in ("author", "reviewer", "stranger")}
            tokens["reader"] = _token(admin, "reviewer", "read:user", "read:repository")
            yield url, tokens
        finally:
            server.kill()


def _is_up(admin):
    with contextlib.suppress(httpx.TransportError):
        return admin.get("/version").is_success


def _account(admin, name):
    account = {"username": name, "email": f"{name}@example.com", "password": secrets.token_hex()}
    admin.post("/admin/users", json={**account, "must_change_password": False}).raise_for_status()
    return _token(admin, name, "all")


def _token(admin, name, *scopes):
    made = admin.post(f"/users/{name}/tokens", json={"name": " ".join(scopes), "scopes": scopes})
    return made.raise_for_status().json()["sha1"]


class GiteaSite:
    """A new repository of `author`, to which `reviewer` may write."""

    kind = "gitea"

    def __init__(self, url, tokens):
        self.url, self.tokens, self.name = url, tokens, f"app{next(_NUMBERS)}"
        self.path = f"author/{self.name}"
        self.call("POST", "/user/repos", name=self.name, by="author")
        self.call("PUT", "collaborators/reviewer", permission="write", by="author")

    def call(self, method, route, by="reviewer", **fields):
        route = route if route.startswith("/") else f"/repos/{self.path}/{route}"
        answer = _HTTP.request(
            method,
            f"{self.url}/api/v1{route}",
            json=fields or None,
            headers={"Authorization": f"token {self.tokens[by]}"},
        )
        assert answer.is_success or answer.status_code == 405, answer.text
        return answer.is_success and (answer.json() if answer.content else True)

    def git_url(self, by, owner="author"):
        return self.url.replace("://", f"://{by}:{self.tokens[by]}@") + f"/{owner}/{self.name}.git"

    def fork(self, by):
        self.call("POST", "forks", by=by, name=self.name)

    def pulls(self):
        listed = self.call("GET", "pulls?state=all&sort=oldest&limit=50")
        return [
            {
                "number": each["number"],
                "branch": each["head"]["label"],
                "target": each["base"]["ref"],
                "state": "merged" if each["merged"] else each["state"],
                "author": each["user"]["login"],
                "body": each["body"],
            }
            for each in listed
        ]

    def head(self, number):
        return self.call("GET", f"pulls/{number}")["head"]["sha"]

    def comment(self, number, text, by="reviewer"):
        self.call("POST", f"issues/{number}/comments", by=by, body=text)

    def edit_comment(self, number, text, by="reviewer"):
        said = [
            c for c in self.call("GET", f"issues/{number}/comments") if c["user"]["login"] == by
        ]
        self.call("PATCH", f"issues/comments/{said[-1]['id']}", by=by, body=text)

    def describe(self, number, text):
        self.call("PATCH", f"pulls/{number}", by="author", body=text)

    def rename(self):
        self.call("PATCH", f"/repos/{self.path}", by="author", name=f"{self.name}-renamed")
        self.path += "-renamed"

    def start_draft(self, number, text, by):
        lines = [{"path": "a.txt", "new_position": 1, "body": text}]
        self.call(
            "POST", f"pulls/{number}/reviews", by=by, event="PENDING", body=text, comments=lines
        )

    def forbid_force_pushes(self):
        self.call("POST", "branch_protections", by="author", rule_name="fleet/**", enable_push=True)

    def review(self, number, text, verdict, line=None, by="reviewer"):
        event = {"approved": "APPROVED", "changes": "REQUEST_CHANGES"}[verdict]
        lines = [{"path": line[0], "new_position": line[1], "body": line[2]}] if line else []
        review = {"event": event, "body": text, "commit_id": self.head(number), "comments": lines}
        self.call("POST", f"pulls/{number}/reviews", by=by, **review)

    def said_by(self, login, number):
        """Each of their comments, with the path of its thread if it is in one."""
        said = self.call("GET", f"issues/{number}/comments")
        if number in (each["number"] for each in self.pulls()):
            for review in self.call("GET", f"pulls/{number}/reviews"):
                said += self.call("GET", f"pulls/{number}/reviews/{review['id']}/comments")
        return [(c.get("path"), c["body"]) for c in said if c["user"]["login"] == login]

    def fail_check(self, number, name, log, result="failure"):
        status = {"state": result, "context": name, "description": log}
        self.call("POST", f"statuses/{self.head(number)}", **status)

    def pass_check(self, number, name):
        self.fail_check(number, name, "", "success")

    def fail_job(self, log):
        """As a runner of Gitea Actions: take the next job, send its log, and fail it."""
        secret = self.call("POST", "actions/runners/registration-token", by="author")["token"]
        login = {}

        def rpc(name, /, **message):
            url = f"{self.url}/api/actions/runner.v1.RunnerService/{name}"
            answer = _HTTP.post(url, json=message, headers=login)
            return answer.raise_for_status().json()

        runner = rpc("Register", name="scripted", token=secret, labels=["any"])["runner"]
        login |= {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        task = until(lambda: rpc("FetchTask").get("task"))["id"]
        rows = [{"time": "2020-01-01T00:00:00Z", "content": line} for line in log.splitlines()]
        rpc("UpdateLog", taskId=task, rows=rows, noMore=True)
        rpc("UpdateTask", state={"id": task, "result": "RESULT_FAILURE"})

    def merge(self, number, how, keep_branch=False):
        # Gitea refuses until it has tested the merge in the background.
        fields = {"Do": how, "delete_branch_after_merge": not keep_branch}
        until(lambda: self.call("POST", f"pulls/{number}/merge", **fields))

    def close(self, number):
        self.call("PATCH", f"issues/{number}", state="closed")

    def open_issue(self, title, body="", label="fleet", blockers=(), by="reviewer"):
        number = self.call("POST", "issues", by=by, title=title, body=body)["number"]
        if label not in (each["name"] for each in self.call("GET", "labels")):
            self.call("POST", "labels", name=label, color="#000000")
        self.call("POST", f"issues/{number}/labels", labels=[label])
        for each in blockers:
            blocker = {"owner": "author", "repo": self.name, "index": each}
            self.call("POST", f"issues/{number}/dependencies", **blocker)
        return number

    def is_open(self, number):
        return self.call("GET", f"issues/{number}")["state"] == "open"
