"""A stand-in for Confluent's Schema Registry, written from its API reference."""

import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

Json = dict[str, Any]


class RefusedError(Exception):
    """Its code is the registry's own, which starts with the HTTP status."""

    def __init__(self, code: int, message: str) -> None:
        self.status, self.body = int(str(code)[:3]), {"error_code": code, "message": message}


class Registry:
    """Serves on loopback inside a `with` block. With `certificates`, it wants the client's too."""

    def __init__(self, authorization: str | None = None, certificates: Path | None = None) -> None:
        self.authorization = authorization
        self.failing_with: int | None = None  # the status of every answer, while it is set
        self.requests: list[str] = []
        self._schemas: list[Json] = []  # the id is the place, from 1
        self._subjects: dict[str, list[int]] = {}
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        if certificates:
            tls = ssl.create_default_context(
                ssl.Purpose.CLIENT_AUTH, cafile=certificates / "ca.pem"
            )
            tls.load_cert_chain(certificates / "server.pem", certificates / "server.key")
            tls.verify_mode = ssl.CERT_REQUIRED
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if certificates else ''}://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> "Registry":
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_details: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _schema(self, number: str) -> Json:
        if not 1 <= int(number) <= len(self._schemas):
            raise RefusedError(40403, f"Schema {number} not found")
        return self._schemas[int(number) - 1]

    def _uses(self, number: str) -> list[Json]:
        self._schema(number)
        return [
            {"subject": subject, "version": ids.index(int(number)) + 1}
            for subject, ids in self._subjects.items()
            if int(number) in ids
        ]

    def _version(self, subject: str, version: str) -> Json:
        if subject not in self._subjects:
            raise RefusedError(40401, f"Subject '{subject}' not found.")
        ids = self._subjects[subject]
        number = len(ids) if version in ("latest", "-1") else int(version)
        if not 1 <= number <= len(ids):
            raise RefusedError(40402, f"Version {version} not found.")
        found = {"subject": subject, "version": number, "id": ids[number - 1]}
        return found | self._schemas[ids[number - 1] - 1]

    def _register(self, subject: str, body: Json) -> Json:
        schema = {"schema": body["schema"]}
        if body.get("schemaType", "AVRO") != "AVRO":
            schema["schemaType"] = body["schemaType"]
        if body.get("references"):
            schema["references"] = body["references"]
        if schema not in self._schemas:
            self._schemas.append(schema)
        number = self._schemas.index(schema) + 1
        if number not in self._subjects.setdefault(subject, []):
            self._subjects[subject].append(number)
        return {"id": number}

    def answer(self, line: str, authorization: str | None, body: Json) -> object:
        """`line` is a method and a path."""
        with self._lock:
            self.requests.append(line)
            if self.failing_with:
                raise RefusedError(self.failing_with, "Out of order")
            if authorization != self.authorization:
                raise RefusedError(401, "Unauthorized")
            if found := re.fullmatch(r"GET /schemas/ids/(\d+)", line):
                return self._schema(found[1])
            if found := re.fullmatch(r"GET /schemas/ids/(\d+)/versions", line):
                return self._uses(found[1])
            if found := re.fullmatch(r"GET /subjects/([^/]+)/versions/(latest|-?\d+)", line):
                return self._version(unquote(found[1]), found[2])
            if found := re.fullmatch(r"POST /subjects/([^/]+)/versions", line):
                return self._register(unquote(found[1]), body)
            raise RefusedError(404, "HTTP 404 Not Found")


def _handler_for(registry: Registry) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            line = f"{self.command} {urlsplit(self.path).path}"
            try:
                status = 200
                body = registry.answer(
                    line, self.headers["Authorization"], json.loads(sent or "{}")
                )
            except RefusedError as refusal:
                status, body = refusal.status, refusal.body
            text = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        do_GET = do_POST = respond

        def log_message(self, *_arguments: object, **_named: object) -> None:
            pass

    return Handler
