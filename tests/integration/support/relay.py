"""A TCP relay on loopback, which a test can cut to make a server seem down."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Relay:
    """Serves inside a `with` block. `target` is a HOST:PORT."""

    def __init__(self, target: str) -> None:
        host, port = target.split(":")
        is_cut = self._is_cut = threading.Event()

        class Handler(BaseRequestHandler):
            def handle(self) -> None:
                with suppress(OSError), socket.create_connection((host, int(port))) as server:
                    other = {self.request: server, server: self.request}
                    while not is_cut.is_set():
                        for side in select.select(list(other), [], [], 0.05)[0]:
                            if not (data := side.recv(1 << 16)):
                                return
                            other[side].sendall(data)

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self) -> "Relay":
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_details: object) -> None:
        self.cut()
        self._server.shutdown()
        self._server.server_close()

    def cut(self) -> None:
        """Closes each connection, and each new one until `mend`."""
        self._is_cut.set()

    def mend(self) -> None:
        self._is_cut.clear()
