"""A client of berth-web that holds every answer to the OpenAPI description."""

import http.client
import json
import re
from urllib.parse import urlsplit

import jsonschema

from harness import PATIENCE, ROOT

DESCRIPTION = json.loads((ROOT / "src/web/openapi.json").read_text())
OPERATIONS = {(method.upper(), path): operation
              for path, methods in DESCRIPTION["paths"].items()
              for method, operation in methods.items()}


def resolved(item):
    if "$ref" not in item:
        return item
    _, _, section, name = item["$ref"].split("/")
    return DESCRIPTION["components"][section][name]


def closed(schema):
    """The schema, refusing as well any member that it does not describe."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = resolved(schema)
    if "allOf" in schema:
        parts = closed(schema["allOf"])
        schema = {"type": "object", "required": sum((part["required"] for part in parts), []),
                  "properties": {k: v for part in parts for k, v in part["properties"].items()}}
    strict = {"additionalProperties": False} if "properties" in schema else {}
    return {**strict, **{key: closed(value) for key, value in schema.items()}}


def validate(value, schema):
    jsonschema.Draft202012Validator(closed(schema)).validate(value)


def operation_of(method, path):
    for (known, pattern), operation in OPERATIONS.items():
        if known == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", pattern), path):
            return operation


class Api:
    """Paths that do not start with / are under /api/v1/."""

    def __init__(self, cluster, token):
        self.cluster, self.token = cluster, token

    @classmethod
    def start(cls, cluster):
        cluster.run("berth", "up", "--dir", cluster.dir, "--http", "0")
        return cls(cluster, cluster.out("berth token"))

    def of(self, *flags, **user):
        """Another client, with a new token."""
        return Api(self.cluster, self.cluster.out("berth", "token", *flags, **user))

    @property
    def address(self):
        url = urlsplit((self.cluster.dir / "run/web.url").read_text().strip())
        return url.hostname, url.port

    def open(self, method, path, body=None, headers=None):
        """The response, unread."""
        connection = http.client.HTTPConnection(*self.address, timeout=PATIENCE)
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection.request(method, path if path[0] == "/" else f"/api/v1/{path}", data,
                           {"Connection": "close", **bearer, **(headers or {})})
        return connection.getresponse()

    def call(self, method, path, body=None, headers=None, status=200):
        with self.open(method, path, body, headers) as response:
            text = response.read().decode()
        assert response.status == status, f"{method} {path}: {text}"
        whole = urlsplit(path if path[0] == "/" else f"/api/v1/{path}").path
        answers = (operation_of(method, whole) or OPERATIONS["GET", "/api/v1/me"])["responses"]
        media = response.headers.get_content_type()
        described = resolved(answers[str(status) if status < 400 else "default"])["content"][media]
        value = json.loads(text) if media == "application/json" else text
        validate(value, described["schema"])
        return value

    def get(self, path):
        return self.call("GET", path)

    def refusal(self, status, method, path, body=None, headers=None):
        return self.call(method, path, body, headers, status)["error"]["message"]

    def submit(self, command="true", options="", headers=None, **more):
        body = {"script": f"#!/bin/sh\n{command}\n", "options": options, "environment": {}, **more}
        return self.call("POST", "jobs", body, headers, 201)["id"]

    def ids(self, path):
        return [job["id"] for job in self.get(path)["jobs"]]

    def events(self, query="", after=None):
        """Yields the name, id and data of each event after `ready`, which it has waited for."""
        response = self.open("GET", f"events{query}", headers=after and {"Last-Event-ID": after})
        assert response.headers["Content-Type"] == "text/event-stream"
        events = read_events(response)
        assert next(events)[0] == "ready"
        return events


def read_events(response):
    schemas = {"job": "Event", "node": "Event", "changed": "Digest"}
    with response:
        fields = {}
        for line in response:
            key, _, value = line.decode().rstrip("\n").partition(": ")
            if key:
                fields[key] = value
            elif "event" in fields:
                name, data = fields["event"], json.loads(fields["data"])
                if name in schemas:
                    validate(data, DESCRIPTION["components"]["schemas"][schemas[name]])
                yield name, fields.get("id"), data
                fields = {}
