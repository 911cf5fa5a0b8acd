"""Puts chDB, which is ClickHouse's engine as a library, behind the part of its HTTP interface that the tests use."""

import queue
import re
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import chdb

port, path = int(sys.argv[1]), sys.argv[2]
# A connection runs one query at a time, and several share one engine.
connections: "queue.Queue[chdb.state.sqlitelike.Connection]" = queue.Queue()
for _ in range(8):
    connections.put(chdb.connect(path))


def run(database: str, statement: str) -> bytes:
    connection = connections.get()
    try:
        connection.query(f"USE `{database}`")
        named = re.search(r"\sFORMAT (\w+)\s*$", statement)
        return connection.query(statement, named[1] if named else "TabSeparated").bytes()
    finally:
        connections.put(connection)


def insert(database: str, statement: str, rows: bytes) -> bytes:
    """The library takes a statement as text, so the rows reach it as a file."""
    with tempfile.NamedTemporaryFile(dir=".") as file:
        file.write(rows)
        file.flush()
        parts = re.fullmatch(r"(.*?)((?: SETTINGS [\w =,]+)? FORMAT \w+)", statement, re.S)
        assert parts, "an insert names its format"
        return run(database, f"{parts[1]} FROM INFILE '{file.name}'{parts[2]};")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        parameters = {name: values[0] for name, values in parse_qs(urlsplit(self.path).query).items()}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        database = parameters.get("database", "default")
        try:
            status = 200
            answer = insert(database, parameters["query"], body) if "query" in parameters else run(database, body.decode())
        except RuntimeError as error:
            status, answer = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, format: str, *args: object) -> None:
        pass


ThreadingHTTPServer.request_queue_size = 256
ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
