"""GitHub's API for the mock. Each query is checked against GitHub's schema, and run on it."""

import functools
import re
from pathlib import Path

import graphql

from tests.forges.mock import WRITERS, MockSite

SCHEMA = graphql.build_schema(Path(__file__).with_name("github_schema.graphql").read_text())
_STATES = {"approved": "APPROVED", "changes": "CHANGES_REQUESTED"}
_CONCLUSIONS = {"success": "SUCCESS", "failure": "FAILURE", "timeout": "CANCELLED"}
_NOT_ACCESSIBLE = "Resource not accessible by personal access token"


@functools.cache
def _valid(query):
    document = graphql.parse(query)
    assert not graphql.validate(SCHEMA, document)
    return document


class _Refusal(Exception):
    """A field's value. GraphQL makes it null, or else its nearest parent that may be null."""

    def __init__(self, kind="FORBIDDEN", message=_NOT_ACCESSIBLE):
        super().__init__(message)
        self.kind = kind


def _actor(login):
    is_bot = login.endswith("[bot]")
    return {"__typename": "Bot" if is_bot else "User", "login": login.removesuffix("[bot]")}


class GitHubSite(MockSite):
    kind = "github"

    def on_target_deleted(self, child, parent):
        """The worst that GitHub is known to do."""
        self.close(child.number)

    def answer(self, login, method, path, query, given):
        if path == "/api/graphql":
            root, values = self._root(login), given["variables"]
            result = graphql.execute_sync(SCHEMA, _valid(given["query"]), root, None, values)
            assert all(isinstance(e.original_error, _Refusal) for e in result.errors or ()), result
            errors = [
                {**each.formatted, "type": each.original_error.kind} for each in result.errors or ()
            ]
            return 200, {}, {"data": result.data, **({"errors": errors} if errors else {})}
        if path.startswith("/blobs/"):
            lines = self.job(path.removeprefix("/blobs/")).log.splitlines()
            lines += ["##[error]Exit code 1.", *["Post job cleanup."] * 2000]
            return 200, {}, "".join(f"2020-01-01T00:00:00.0000000Z {line}\n" for line in lines)
        route = re.fullmatch(r"/api/v3/repos/[^/]+/[^/]+/(.*)", path)[1].split("/")
        if self.withheld & {*route, "writing" if method == "POST" else "reading"}:
            return 403, {}, {"message": _NOT_ACCESSIBLE}
        return self._rest(login, route, query)

    def _rest(self, login, route, query):
        match route:
            case ["collaborators", who, "permission"] if login in WRITERS:
                return 200, {}, {"permission": "write" if who in WRITERS else "read"}
            case ["collaborators", _, "permission"]:
                return 403, {}, {"message": "Must have push access to view permission."}
            case ["pulls" | "issues"]:
                return 422, {}, {"message": "Invalid request."}
            case ["commits", *_]:
                return 200, {}, []
            case ["actions", "runs"]:
                jobs = self.jobs.get(query.get("head_sha", [""])[0], ())
                runs = [{"id": j.id, "workflow_id": 1, "event": "pull_request"} for j in jobs]
                return 200, {}, {"workflow_runs": runs}
            case ["actions", "runs", run, "jobs"]:
                job = self.job(run)
                ended = {"conclusion": _CONCLUSIONS[job.result].lower()}
                return 200, {}, {"jobs": [{"id": job.id, "name": job.name, **ended}]}
            case ["actions", "jobs", job, "logs"]:
                return 302, {"Location": f"/blobs/{job}"}, ""
        raise AssertionError(route)

    def _root(self, login):
        def create(_, input):
            owner, _, branch = input["headRefName"].rpartition(":")
            text = input["baseRefName"], input["title"], input["body"]
            return {
                "pullRequest": self._node(self.create_pull(login, owner or "author", branch, *text))
            }

        def update(_, input):
            pull = self.topics[int(input["pullRequestId"])]
            assert pull.author == login and pull.state == "open"
            pull.body = input.get("body", pull.body)
            self.retarget(pull, input.get("baseRefName", pull.target))
            pull.state, pull.edits = input.get("state", pull.state).lower(), pull.edits + 1

        def reply(_, input):
            number, thread = input["pullRequestReviewThreadId"].split()
            self.comment(int(number), input["body"], login, thread)
            notes = self.topics[int(number)].notes
            notes[-1].is_draft = any(each.is_draft and each.author == login for each in notes)

        return {
            "viewer": {"login": login},
            "repository": lambda _, owner, name: self._repository(owner),
            "node": lambda _, id: self._node(self.topics[int(id)]),
            "createPullRequest": create,
            "updatePullRequest": update,
            "addComment": lambda _, input: self.comment(
                int(input["subjectId"]), input["body"], login
            ),
            "addPullRequestReviewThreadReply": reply,
        }

    def _repository(self, owner):
        def pulls(_, headRefName, **__):
            return {
                "nodes": [self._node(p) for p in self.requests()[::-1] if p.branch == headRefName]
            }

        def issues(info, labels, states, **paging):
            if "issues" in self.withheld:
                raise _Refusal
            found = [
                t for t in self.topics.values() if t.label in labels and t.state.upper() in states
            ]
            return self._connection(list(map(self._node, found)))(info, **paging)

        def topic(_, number):
            if number not in self.topics:
                raise _Refusal("NOT_FOUND", f"Could not resolve to the number of {number}.")
            return self._node(self.topics[number])

        found = {"pullRequest": topic, "issue": topic, "pullRequests": pulls, "issues": issues}
        return {"id": f"R_{owner}", "owner": _actor(owner), **found}

    def _connection(self, nodes):
        def page(_, first=None, after=None, last=None):
            if last:
                return {"nodes": nodes[-last:]}
            assert first <= 100
            end = (start := int(after or 0)) + min(first, self.page_size)
            info = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
            return {"nodes": nodes[start:end], "pageInfo": info}

        return page

    def _node(self, topic):
        node = {
            "__typename": "PullRequest" if topic.branch else "Issue",
            **{key: getattr(topic, key) for key in ("number", "title", "body")},
            "id": topic.number,
            "url": f"{self.url}/{self.path}/{'pull' if topic.branch else 'issues'}/{topic.number}",
            "state": topic.state.upper(),
            "author": _actor(topic.author),
            "comments": self._connection(
                [self._note(each) for each in topic.notes if not (each.verdict or each.thread)]
            ),
            "labels": {"nodes": [{"name": topic.label}] if topic.label else []},
            "blockedBy": self._connection([self._node(self.topics[n]) for n in topic.blockers]),
        }
        return node | self._pull_fields(topic) if topic.branch else node

    def _rollup(self, jobs):
        """It keeps each earlier run, and stays red. Each job here has a run of its own."""
        nodes = [{"__typename": "StatusContext", "context": "other", "state": "SUCCESS"}]
        for job in jobs:
            run = {"databaseId": job.id, "event": "pull_request", "workflow": {"databaseId": 1}}
            check = {"databaseId": job.id, "name": job.name, "conclusion": _CONCLUSIONS[job.result]}
            check |= {"__typename": "CheckRun", "checkSuite": {"workflowRun": run}}
            nodes.append(_Refusal() if "checks" in self.withheld else check)
        state = "SUCCESS" if all(job.result == "success" for job in jobs) else "FAILURE"
        rollup = {"state": state, "contexts": self._connection(nodes)}
        return _Refusal() if "statuses" in self.withheld else rollup

    def _pull_fields(self, pull):
        head = self.head(pull.number)
        threads = [
            {
                "id": f"{pull.number} {first.thread}",
                "isResolved": first.is_resolved,
                "path": first.path,
                "originalLine": first.line,
                "comments": {
                    "nodes": [self._note(n) for n in pull.notes if n.thread == first.thread]
                },
            }
            for first in pull.notes
            if first.line
        ]
        return {
            "headRefOid": head,
            "baseRefName": pull.target,
            "headRepository": {"id": f"R_{pull.source_owner}"},
            "updatedAt": pull.updated,
            "totalCommentsCount": len(pull.notes),
            "statusCheckRollup": self._rollup(self.jobs[head]) if head in self.jobs else None,
            "reviews": self._connection([self._note(each) for each in pull.notes if each.verdict]),
            "reviewThreads": self._connection(threads),
        }

    def _note(self, note):
        standing = {"authorCanPushToRepository": note.author in WRITERS}
        return {
            "id": f"N_{note.id}",
            "body": note.body,
            "author": _actor(note.author),
            "isMinimized": note.is_resolved,
            "state": "PENDING" if note.is_draft else _STATES.get(note.verdict, "SUBMITTED"),
            "lastEditedAt": f"2021-01-01T00:00:{note.edits:02}Z" if note.edits else None,
            "commit": {"oid": note.commit},
            "diffHunk": "@@ -0,0 +1 @@\n+x",
            "pullRequestReview": standing,
            **standing,
        }
