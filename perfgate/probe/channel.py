"""JSON lines to and from perfgate, apart from the benchmark's own output."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Channel:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._descriptor = descriptor

    def send(self, **message: Any) -> None:
        data = json.dumps(message).encode() + b"\n"
        while data:
            data = data[os.write(self._descriptor, data) :]

    def receive(self) -> dict[str, Any]:
        # Unbuffered, as forked workers share the descriptor. Requests come one at a time.
        data = b""
        while not data.endswith(b"\n"):
            chunk = os.read(self._descriptor, 65536)
            if not chunk:
                os._exit(0)
            data += chunk
        request: dict[str, Any] = json.loads(data)
        return request
