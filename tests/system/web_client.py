"""HTTP as the tests need it: no proxy, no redirects, and any header."""

import base64
import http.client
import json
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)


class Client:
    def __init__(self, url):
        self.url = url
        self.address = (urlsplit(url).hostname, urlsplit(url).port)

    def request(self, method, path, body=None, password=None, headers=None, source=None):
        """`source` is another loopback address to come from."""
        headers = dict(headers or {})
        if password is not None:
            headers["Authorization"] = "Basic " + base64.b64encode(f":{password}".encode()).decode()
        if isinstance(body, dict):
            body = json.dumps(body)
        connection = http.client.HTTPConnection(
            *self.address, timeout=60, source_address=source and (source, 0)
        )
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def data(self, path, **options):
        response = self.get(path, **options)
        assert response.status == 200, response.text
        return response.json()

    def connect(self):
        return socket.create_connection(self.address, timeout=60)
