"""A stand-in for the REST API on loopback. It pages, limits and refuses as GitHub documents."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

BOT = {"login": "github-actions[bot]", "type": "Bot"}
PERSON = {"login": "contributor", "type": "User"}
WRITE_TOKEN, READ_TOKEN = "ghs_write_token", "ghs_read_token"
_PREFIX = "/api/v3"  # As on GitHub Enterprise Server.


class FakeGitHub:
    def __init__(self):
        self.pulls, self.comments, self.statuses, self.requests = {}, [], [], []
        self.issues = []
        self.faults = []
        """Each answers the next request with its method: (method, status, headers, does_it_anyway)."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}{_PREFIX}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def add_comment(self, number, body, user=BOT):
        identity = max((each["id"] for each in self.comments), default=0) + 1
        url = f"{self.url}/repos/o/r/issues/comments/{identity}"
        self.comments.append({"id": identity, "url": url, "body": body, "user": user, "pull": number})
        return self.comments[-1]

    def add_issue(self, title, body, user=BOT):
        number = 100 + len(self.issues)
        url = f"{self.url}/repos/o/r/issues/{number}"
        self.issues.append({"number": number, "url": url, "title": title, "body": body, "user": user})
        return self.issues[-1]

    def _pull(self, number):
        pull, repo = self.pulls[number], f"{self.url}/repos/o/r"
        return {
            "number": number,
            "url": f"{repo}/pulls/{number}",
            "issue_url": f"{repo}/issues/{number}",
            "head": {"sha": pull["head"]},
            "labels": [{"name": name} for name in pull["labels"]],
            "merged_at": "2026-01-01T00:00:00Z" if pull.get("merged_as") else None,
        }

    def _route(self, method, path, body):
        route = f"{method} {path.removeprefix(_PREFIX + '/repos/o/r')}"
        if len(body.get("body", "")) > 65_536 or len(body.get("description", "")) > 140:
            return 422, {"message": "Validation Failed"}
        if route == "GET /issues":
            return 200, self.issues[::-1]
        if route == "POST /issues":
            is_valid = 0 < len(body["title"]) <= 256
            return (201, self.add_issue(body["title"], body["body"])) if is_valid else (422, {})
        if route == "GET /pulls":
            return 200, [
                self._pull(number) for number, pull in self.pulls.items() if not pull.get("merged_as")
            ]
        if (match := re.fullmatch(r"GET /pulls/(\d+)", route)) and int(match[1]) in self.pulls:
            return 200, self._pull(int(match[1]))
        if match := re.fullmatch(r"GET /commits/(\w+)/pulls", route):
            return 200, [self._pull(n) for n, pull in self.pulls.items() if pull.get("merged_as") == match[1]]
        if match := re.fullmatch(r"GET /issues/(\d+)/comments", route):
            return 200, [each for each in self.comments if each["pull"] == int(match[1])]
        if match := re.fullmatch(r"POST /issues/(\d+)/comments", route):
            return 201, self.add_comment(int(match[1]), body["body"])
        if match := re.fullmatch(r"(PATCH|DELETE) /issues/comments/(\d+)", route):
            [comment] = (each for each in self.comments if each["id"] == int(match[2]))
            if method == "PATCH":
                comment.update(body)
            else:
                self.comments.remove(comment)
            return 200, comment
        if match := re.fullmatch(r"POST /statuses/(\w+)", route):
            self.statuses.append({"sha": match[1], **body})
            return 201, body
        return 404, {"message": "Not Found"}

    def _answer(self, method, target, token, body):
        address = urlsplit(target)
        self.requests.append(f"{method} {address.path}")
        if fault := next((each for each in self.faults if each[0] == method), None):
            self.faults.remove(fault)
            if fault[3]:
                self._route(method, address.path, body)
            return (
                fault[1],
                fault[2],
                {"message": "Server Error" if fault[1] >= 500 else "API rate limit exceeded"},
            )
        if token not in (WRITE_TOKEN, READ_TOKEN):
            return 401, {}, {"message": "Bad credentials"}
        if address.path == f"{_PREFIX}/user" or (method != "GET" and token == READ_TOKEN):
            return 403, {}, {"message": "Resource not accessible by integration"}
        status, document = self._route(method, address.path, body)
        if not isinstance(document, list):
            return status, {}, document
        query = {key: values[0] for key, values in parse_qs(address.query).items()}
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = f"{self.url}{address.path.removeprefix(_PREFIX)}?per_page={size}&page={page + 1}"
        headers = {"Link": f'<{following}>; rel="next"'} if len(document) > page * size else {}
        return status, headers, document[(page - 1) * size : page * size]

    def _handler(self):
        github = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or b"{}")
                token = self.headers.get("Authorization", "").rpartition(" ")[2]
                status, headers, document = github._answer(self.command, self.path, token, body)
                data = json.dumps(document).encode()
                self.send_response(status)
                for name, value in {
                    **headers,
                    "Content-Type": "application/json",
                    "Content-Length": len(data),
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PATCH = do_DELETE = respond

            def log_message(self, *_):
                pass

        return Handler
