"""The network between a browser and a test's server, which can be slow or cut."""

import re
import socket
import threading
from contextlib import contextmanager, suppress


class Link:
    def __init__(self, server):
        self._server, self._listener = server, socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets, self._holds, self._is_cut = [], {}, False
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def holding(self, request_line, first_only=False):
        """Withholds the answers to these requests. The event says that the server has given one."""
        answered, released = threading.Event(), threading.Event()
        self._holds[request_line] = answered, released, first_only
        try:
            yield answered
        finally:
            self._holds.pop(request_line, None)
            released.set()

    @contextmanager
    def cut(self):
        self._is_cut = True
        self._hang_up(*self._sockets)
        yield
        self._is_cut = False

    def close(self):
        self._hang_up(self._listener, *self._sockets)

    def _hang_up(self, *sockets):
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                browser, server = self._listener.accept()[0], socket.socket()
                self._sockets += [browser, server]
                if self._is_cut or server.connect_ex(("127.0.0.1", self._server.settings["port"])):
                    self._hang_up(browser, server)
                    continue
                held = []
                for way in ((browser, server, self._note), (server, browser, self._withhold)):
                    threading.Thread(target=self._pass_on, args=(*way, held), daemon=True).start()

    def _pass_on(self, source, target, look, held):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := source.recv(2**16):
                look(chunk, held)
                target.sendall(chunk)
        self._hang_up(source, target)

    def _note(self, request, held):
        for pattern, (*events, first_only) in list(self._holds.items()):
            if re.match(pattern.encode(), request):
                held.append(events)
                if first_only:
                    del self._holds[pattern]

    def _withhold(self, _, held):
        while held:
            answered, released = held.pop()
            answered.set()
            released.wait()
