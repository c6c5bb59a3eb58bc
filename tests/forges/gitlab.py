"""GitLab's REST API for the mock."""

import re
from urllib.parse import unquote

from tests.forges.mock import WRITERS, MockSite, Note

_PROJECTS = {"author/app": 1, "reviewer/app": 2, "stranger/app": 3}
_NEEDS = {"pipelines": "checks", "trace": "logs", "POST": "writing"}
_EVENTS = {"approved": "approved this merge request", "changes": "requested changes"}


class GitLabSite(MockSite):
    kind = "gitlab"
    # Whether the jobs are in a child pipeline, and the route that lists a pipeline's triggers.
    has_child, triggers = False, "trigger_jobs"

    def review(self, number, text, verdict, line=None, by="reviewer"):
        """A verdict is a system note, and has no words of its own."""
        super().review(number, _EVENTS[verdict], verdict, line, by)
        if verdict == "changes":
            self.comment(number, text, by)

    def edit_comment(self, number, text, by="reviewer"):
        super().edit_comment(number, text, by)
        self.topics[number].edits += 1

    def head(self, number):
        pull = self.topics[number]
        before, now = pull.last_head, super().head(number)
        if before not in (None, now):
            pull.notes.append(Note("someone", "added 1 commit", verdict="pushed"))
        return now

    def answer(self, login, method, path, query, given):
        if path == "/api/v4/user":
            return 200, {}, {"username": login}
        project, route = re.fullmatch(r"/api/v4/projects/([^/]+)/?(.*)", path).groups()
        route = route.split("/")
        if method != "GET" and unquote(project) == "author/app" != self.path:
            return 405, {}, {"message": "Non GET methods are not allowed for moved projects"}
        project = {str(key): name for name, key in _PROJECTS.items()}.get(project, project)
        needs = {_NEEDS.get(each, each) for each in route} | {_NEEDS.get(method)}
        if self.withheld & needs - {"issues"}:
            return 403, {}, {"message": "403 Forbidden"}
        if method == "GET":
            if (found := self._read(unquote(project), route, query)) is None:
                return 404, {}, {"message": "404 Not found"}
            return self._page(found, query) if isinstance(found, list) else (200, {}, found)
        if not given:
            return 400, {}, {"error": "title is missing"}
        return 201, {}, self._write(login, unquote(project), route, given) or {}

    def _page(self, items, query):
        size = min(int(query.get("per_page", [20])[0]), self.page_size)
        end = int(query.get("page", [1])[0]) * size
        more = {"Link": '<https://behind.a.proxy.invalid>; rel="next"'} if end < len(items) else {}
        return 200, more, items[end - size : end]

    def _read(self, project, route, query):
        match route:
            case [""]:
                return {"id": _PROJECTS[project]}
            case ["members", "all"]:
                levels = {"stranger": 20, "stranger-2": 40} | dict.fromkeys(WRITERS, 30)
                found = [name for name in levels if query["query"][0] in name]
                return [{"username": name, "access_level": levels[name]} for name in found]
            case ["merge_requests"]:
                return [
                    self._topic(each)
                    for each in self.requests()[::-1]
                    if str(each.number) in query.get("iids[]", ())
                    or each.branch in query.get("source_branch", ())
                ]
            case ["issues", *rest] if "issues" in self.withheld:  # as if all were confidential
                return None if rest else []
            case ["issues"]:
                found = [t for t in self.topics.values() if t.label in query["labels"]]
                return [self._topic(each) for each in found if each.state == "open"]
            case ["pipelines"]:  # a fork's run in the target project
                jobs = [(job, sha) for sha, jobs in self.jobs.items() for job in jobs]
                listed = [_pipeline(*each) for each in jobs if _PROJECTS[project] == 1]
                return [each for each in listed if each["status"] == "failed"]
            case ["pipelines" | "jobs", *_]:
                return self._read_checks(route)
            case ["repository", "commits", sha]:
                return {"parent_ids": self.git("log", "-1", "--format=%P", sha).split()}
            case [_, number, *rest]:
                return self._read_topic(self.topics[int(number)], rest)
        raise AssertionError(route)

    def _read_checks(self, route):
        """A pipeline has the id of its one job. Its child has the negative of that."""
        job, is_parent = self.job(abs(int(route[1]))), self.has_child and int(route[1]) > 0
        listed = {"id": job.id, "name": job.name, "allow_failure": False}
        match route:
            case ["pipelines", _, "jobs"]:
                optional = {"id": 0, "name": "optional", "allow_failure": True}
                return [optional] if is_parent else [optional, listed]
            case ["pipelines", _, self.triggers]:
                child = _pipeline(job, "") | {"id": -job.id}
                return [listed | {"name": "trigger", "downstream_pipeline": child}] * is_parent
            case ["jobs", _, "trace"]:
                return f"section_start:1:step\r\x1b[0K{job.log}"
        return None

    def _read_topic(self, topic, route):
        match route:
            case [] if not topic.branch or "checks" in self.withheld:
                return self._topic(topic)
            case []:  # a pipeline stays the latest until the next push has one
                self.head(topic.number)
                ran = [_pipeline(j, sha) for sha, _ in topic.pushes for j in self.jobs.get(sha, ())]
                return {**self._topic(topic), "head_pipeline": ran[-1] if ran else None}
            case ["links"]:
                blockers = (self._topic(self.topics[each]) for each in topic.blockers)
                return [{**each, "link_type": "is_blocked_by"} for each in blockers]
            case ["discussions"]:
                threads = {}
                for note in topic.notes:
                    key = note.thread or f"d{note.id}"
                    new = {"id": key, "individual_note": not note.thread, "notes": []}
                    threads.setdefault(key, new)["notes"].append(_note(note))
                return list(threads.values())
        raise AssertionError(route)

    def _write(self, login, project, route, given):
        match route:
            case ["merge_requests"]:
                assert given.get("target_project_id", _PROJECTS[project]) == 1
                keys = "source_branch", "target_branch", "title", "description"
                owner = project.partition("/")[0]
                return self._topic(self.create_pull(login, owner, *map(given.get, keys)))
            case ["merge_requests", number]:
                pull = self.topics[int(number)]
                assert pull.author == login
                pull.body = given.get("description", pull.body)
                self.retarget(pull, given.get("target_branch", pull.target))
                pull.state = "closed" if given.get("state_event") == "close" else pull.state
            case [_, number, "notes"]:
                self.comment(int(number), given["body"], login)
            case [_, number, "discussions", thread, "notes"]:
                self.comment(int(number), given["body"], login, thread)
            case _:
                raise AssertionError(route)
        return None

    def _topic(self, topic):
        kind = "merge_requests" if topic.branch else "issues"
        return {
            "iid": topic.number,
            "web_url": f"{self.url}/{self.path}/-/{kind}/{topic.number}",
            "author": {"username": topic.author},
            "state": "opened" if topic.state == "open" else topic.state,
            "title": topic.title,
            "labels": [topic.label],
            "description": topic.body or None,
            "sha": topic.branch and self.head(topic.number),
            "target_branch": topic.target,
            "source_project_id": _PROJECTS[f"{topic.source_owner}/app"],
            "updated_at": topic.updated,
            "user_notes_count": sum(not each.verdict for each in topic.notes),
        }


def _pipeline(job, sha):
    status = "success" if job.result == "success" else "failed"
    where = {"project_id": 1, "ref": "a-branch", "web_url": f"pipelines/{job.id}"}
    return {"id": job.id, "sha": sha, "status": status, **where}


def _note(note):
    return {
        "id": note.id,
        "author": {"username": note.author},
        "body": note.body,
        "system": bool(note.verdict),
        "resolved": note.is_resolved,
        **({"position": {"new_path": note.path, "new_line": note.line}} if note.path else {}),
    }
