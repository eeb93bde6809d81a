"""Use a running app as its page does, for the tests and the benchmark."""

import json
from html.parser import HTMLParser
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pandas as pd


class Client:
    def __init__(self, address: str) -> None:
        self.address, self._parts = address, urlsplit(address)

    def send(self, line: str, content: object = None, headers: dict[str, str] | None = None):
        """Send "METHOD path", and return the response and its `body`. A first / drops the key."""
        method, path = line.split(" ")
        body = json.dumps(content) if isinstance(content, dict) else content
        connection = HTTPConnection(self._parts.netloc)
        try:
            whole = path if path.startswith("/") else self._parts.path + path
            connection.request(method, whole, body, headers or {})
            response = connection.getresponse()
            response.body = response.read()
        finally:
            connection.close()
        return response

    def content(self, line: str, content: object = None) -> bytes:
        response = self.send(line, content)
        if response.status != 200:
            raise RuntimeError(f"{line} gave {response.status}: {response.body.decode()}")
        return response.body

    def ask(self, line: str, content: object = None) -> dict:
        return json.loads(self.content(line, content))

    def upload(self, slot: str, name: str, table: pd.DataFrame | bytes) -> None:
        content = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
        self.ask(f"PUT files/{slot}?name={quote(name, safe='')}", content)

    def settle(self, slot: str, name: str, value: object) -> None:
        self.ask(f"PATCH files/{slot}", {"name": name, "value": value})

    def fit(self) -> dict:
        """Fit, wait, and return the screen that follows."""
        self.ask("POST fit")
        while self.ask("GET fit")["running"]:
            pass
        return self.ask("GET screens/fit")

    def plan(self, **changes: object) -> dict:
        """Send the plan's form as it stands, with these changes."""
        return self.ask("POST plan", {"fields": self.form() | changes})

    def form(self) -> dict:
        fields = _Fields()
        fields.feed(self.ask("GET screens/plan")["html"])
        return fields.values


class _Fields(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.values, self._menu = {}, None

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        unticked = given.get("type") in ("radio", "checkbox") and "checked" not in given
        if tag == "select":
            self._menu = given["name"]
        elif tag == "option" and "selected" in given:
            self.values[self._menu] = given["value"]
        elif tag == "input" and "name" in given and not unticked:
            self.values[given["name"]] = given.get("value", "on")
