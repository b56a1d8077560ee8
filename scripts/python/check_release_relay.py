"""Counts the bytes that a server sends, to show by which API rows came."""

import contextlib
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server_port: int) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.server_port = server_port
        self.port: int = self.socket.getsockname()[1]
        self.reply_sizes: list[int] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Connection(socketserver.BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        with socket.create_connection(("127.0.0.1", self.server.server_port)) as upstream:
            threading.Thread(target=copy, args=(self.request, upstream, []), daemon=True).start()
            copy(upstream, self.request, self.server.reply_sizes)


def copy(source: socket.socket, sink: socket.socket, sizes: list[int]) -> None:
    # Either side may hang up, which the client under test reports if it matters.
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sizes.append(len(data))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
