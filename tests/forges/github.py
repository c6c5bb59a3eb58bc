"""GitHub's API for the mock. Each query is checked against GitHub's schema, and run on it."""

import re
from pathlib import Path

import graphql

from tests.forges.mock import WRITERS, MockSite

SCHEMA = graphql.build_schema(Path(__file__).with_name("github_schema.graphql").read_text())
_STATES = {"approved": "APPROVED", "changes": "CHANGES_REQUESTED"}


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
            result = graphql.graphql_sync(SCHEMA, given["query"], root, variable_values=values)
            assert not result.errors, result.errors
            return 200, {}, result.formatted
        if asked := re.fullmatch(r"/api/v3/repos/author/app/collaborators/(.*)/permission", path):
            if login not in WRITERS:
                return 403, {}, {"message": "Must have push access to view permission."}
            return 200, {}, {"permission": "write" if asked[1] in WRITERS else "read"}
        if asked := re.fullmatch(r"/api/v3/repos/author/app/actions/jobs/(\d+)/logs", path):
            return 302, {"Location": f"/blobs/{asked[1]}"}, ""
        lines = [*self.log_of(path.removeprefix("/blobs/")).splitlines(), "##[error]Exit code 1."]
        lines += ["Post job cleanup."] * 2000
        return 200, {}, "".join(f"2020-01-01T00:00:00.0000000Z {line}\n" for line in lines)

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
            pull.body, pull.target = (
                input.get("body", pull.body),
                input.get("baseRefName", pull.target),
            )
            pull.state, pull.edits = input.get("state", pull.state).lower(), pull.edits + 1

        def reply(_, input):
            number, thread = input["pullRequestReviewThreadId"].split()
            self.comment(int(number), input["body"], login, thread)

        return {
            "viewer": {"login": login},
            "repository": lambda _, owner, name: (
                f"{owner}/{name}" == self.path and self._repository()
            ),
            "node": lambda _, id: self._node(self.topics[int(id)]),
            "createPullRequest": create,
            "updatePullRequest": update,
            "addComment": lambda _, input: self.comment(
                int(input["subjectId"]), input["body"], login
            ),
            "addPullRequestReviewThreadReply": reply,
        }

    def _repository(self):
        def pulls(_, headRefName, **__):
            return {
                "nodes": [self._node(p) for p in self.requests()[::-1] if p.branch == headRefName]
            }

        def issues(info, labels, states, **paging):
            found = [
                t for t in self.topics.values() if t.label in labels and t.state.upper() in states
            ]
            return self._connection(list(map(self._node, found)))(info, **paging)

        def pull(_, number):
            return self._node(self.topics[number])

        return {"id": "R", "pullRequest": pull, "pullRequests": pulls, "issues": issues}

    def _connection(self, nodes):
        def page(_, first, after=None):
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
            "blockedBy": self._connection([self._node(self.topics[n]) for n in topic.blockers]),
        }
        return node | self._pull_fields(topic) if topic.branch else node

    def _pull_fields(self, pull):
        head, checks = self.head(pull.number), None
        if failure := self.failures.get(head):
            run = {"databaseId": failure["id"], "name": failure["name"], "conclusion": "FAILURE"}
            passed = {"__typename": "StatusContext", "context": "other", "state": "SUCCESS"}
            contexts = self._connection([passed, {"__typename": "CheckRun", **run}])
            checks = {"state": "FAILURE", "contexts": contexts}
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
            "headRepository": {"nameWithOwner": f"{pull.source_owner}/app"},
            "updatedAt": pull.updated,
            "totalCommentsCount": len(pull.notes),
            "statusCheckRollup": checks,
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
            "state": _STATES.get(note.verdict, "SUBMITTED"),
            "commit": {"oid": note.commit},
            "diffHunk": "@@ -0,0 +1 @@\n+x",
            "pullRequestReview": standing,
            **standing,
        }
