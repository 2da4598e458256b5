"""One small client for the REST API, in this process or over a socket."""

import base64
import json
import time
from functools import cache

import httpx
from django.test import Client
from django.test.client import ClientHandler

KEY = "sk-test-0123456789abcdef"


@cache
def _handler():
    return ClientHandler(enforce_csrf_checks=False)


def local_client():
    """Clients share one handler, because loading the middleware lists the static files."""
    client = Client()
    client.handler = _handler()
    return client


def encoded(content):
    return base64.b64encode(content).decode()


def eventually(look, seconds=60, pause=0.05):
    """Waits for something true. The limit only ends a hang; it asserts nothing about speed."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(pause)
    return seen


class Api:
    def __init__(self, slug, token, url=""):
        self.slug, self.token, self.url = slug, token, url
        self.base = f"{url}/api/v1/orgs/{slug}/"
        self.http = httpx.Client(timeout=60, trust_env=False) if url else local_client()

    def send(self, method, path, body=None, **headers):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json", **headers}
        content = body if isinstance(body, bytes | str) else "" if body is None else json.dumps(body)
        if self.url:
            return self.http.request(method, self.base + path, content=content, headers=headers)
        return self.http.generic(
            method, self.base + path, content, headers.pop("Content-Type"), headers=headers
        )

    def expect(self, method, path, body=None):
        response = self.send(method, path, body)
        assert response.status_code < 300, (response.status_code, response.content)
        return response.json() if response.content else None

    def refused(self, status, method, path, body=None):
        response = self.send(method, path, body)
        assert response.status_code == status, (response.status_code, response.content)
        return response.json()["error"]

    def get(self, collection, row):
        return self.expect("GET", f"{collection}/{row['id']}/")

    def all(self, collection, **filters):
        """Oldest first."""
        query = httpx.QueryParams(limit=200, **filters)
        return self.expect("GET", f"{collection}/?{query}")["results"][::-1]

    def add(self, collection, **fields):
        return self.expect("POST", f"{collection}/", fields)

    def change(self, collection, row, **fields):
        return self.expect("PATCH", f"{collection}/{row['id']}/", fields)

    def delete(self, collection, row):
        return self.expect("DELETE", f"{collection}/{row['id']}/")

    def do(self, collection, row, verb, **fields):
        return self.expect("POST", f"{collection}/{row['id']}/{verb}/", fields)

    def approve(self, proposal, **fields):
        return self.do("proposals", proposal, "approve", fingerprint=proposal["fingerprint"], **fields)

    def reject(self, proposal, **fields):
        return self.do("proposals", proposal, "reject", **fields)

    def policy(self, **fields):
        return self.expect("PATCH", "rules/policy/", fields)

    def rule(self, effect, when="true", name="The rule", **fields):
        return self.add("rules", name=name, when=when, effect=effect, **fields)

    def held(self):
        return self.all("proposals", status="held")

    def run_of(self, card):
        return self.all("runs", work_item=card["id"])[-1]

    def open_items(self, **filters):
        return self.all("inbox-items", status="open", **filters)

    def statuses(self, collection, **filters):
        return [row["status"] for row in self.all(collection, **filters)]

    def snapshot(self, conversation):
        return self.expect("GET", f"conversations/{conversation['id']}/snapshot/")

    def until(self, run, status):
        return eventually(lambda: (now := self.get("runs", run))["status"] == status and now)


class Office:
    """A team with a connected model, ready to seat agents and give them cards."""

    def __init__(self, api, model, name="Product"):
        self.api = api
        self.team = api.add("teams", name=name)
        self.connection = self.connect(model)

    def connect(self, server, **fields):
        defaults = {"name": "Scripted", "provider": "openai_compatible", "model": "scripted", "api_key": KEY}
        return self.api.add("model-connections", **defaults | {"base_url": server.url} | fields)

    def seat(self, name="Writer", autonomy="supervised", **agent):
        agent = {"model_connection": self.connection["id"], **agent}
        return self.api.add("seats", team=self.team["id"], name=name, autonomy=autonomy, agent=agent)

    def card(self, seat=None, title="Export rides as CSV", **fields):
        return self.api.add(
            "work-items", team=self.team["id"], title=title, seat=seat and seat["id"], **fields
        )

    def skill(self, name, body="Do it well.", action="write_document"):
        source = f"---\nname: {name}\ndescription: About {name}.\nmetadata:\n  action: {action}\n---\n{body}"
        return self.api.add("skills", source=source)

    def pipeline(self, *steps, autonomy="autonomous"):
        steps = [step["id"] for step in steps]
        return self.api.add("seats", team=self.team["id"], name="Line", autonomy=autonomy, pipeline=steps)

    def say(self, card, body):
        return self.api.add("comments", work_item=card["id"], body=body)

    def comments(self, card):
        return [comment["body"] for comment in self.api.all("comments", work_item=card["id"])]

    def children(self, card):
        return [child["title"] for child in self.api.all("work-items", parent=card["id"])]
