"""Open tabs, as live.js keeps them: one stream each, and a request for each region that it names.

Plain sockets on one event loop, so that a thousand of them cost the machine little.
"""

import asyncio
import json
import re
import threading
import time
from collections import Counter
from contextlib import suppress
from html import unescape
from urllib.parse import urlencode, urlsplit

_REGION = re.compile(r'id="(live-[\w-]+)"[^>]*?hx-get="([^"]*)"[^>]*?data-live="([^"]+)"')


class Tab:
    def __init__(self, client, url):
        """`client` is a signed-in httpx client, and `url` a page."""
        page = client.get(url).text
        self.port = urlsplit(url).port
        self.cookies = "; ".join(f"{name}={value}" for name, value in client.cookies.items())
        found = _REGION.findall(page)
        self.paths = {name: unescape(path) for name, path, _ in found}
        query = urlencode([("watch", f"{name}:{watched}") for name, _, watched in found])
        self.stream_path = re.search('data-stream="(.+?)"', page)[1] + f"?{query}"
        self.is_listening = False
        # By region: when it was last refreshed, and with what.
        self.shown = {}
        self.counts = Counter()
        self._refreshing = {}
        self._stale = set()

    async def stay_open(self):
        is_first = True
        while True:
            with suppress(OSError, asyncio.IncompleteReadError):
                await self._listen(refreshes_all=not is_first)
            is_first = is_first and not self.counts["connections"]
            self.is_listening = False
            await asyncio.sleep(1)

    async def _listen(self, refreshes_all):
        reader, writer = await self._ask(self.stream_path)
        try:
            name = ""
            async for line in reader:
                self.counts["bytes"] += len(line)
                if line.startswith(b"event: "):
                    name = line[7:].strip()
                elif line.startswith(b"data: ") and name == b"listening":
                    self.is_listening = True
                    self.counts["connections"] += 1
                    self._refresh_soon(self.paths if refreshes_all else ())
                elif line.startswith(b"data: ") and name == b"stale":
                    self._refresh_soon(json.loads(line[6:]))
        finally:
            writer.close()

    def _refresh_soon(self, regions):
        for region in regions:
            self._stale.add(region)
            if region not in self._refreshing or self._refreshing[region].done():
                self._refreshing[region] = asyncio.create_task(self._refresh(region))

    async def _refresh(self, region):
        pause = 1
        while region in self._stale:
            self._stale.remove(region)
            reply = b""
            with suppress(OSError):
                reader, writer = await self._ask(
                    self.paths[region], f"HX-Request: true\r\nHX-Target: {region}\r\nX-Refresh: true\r\n"
                )
                reply = await reader.read()
                writer.close()
            self.counts["bytes"] += len(reply)
            if reply.startswith(b"HTTP/1.1 200"):
                self.counts["refreshes"] += 1
                self.shown[region] = (time.perf_counter(), reply)
            else:
                self.counts["turned away"] += 1
                self._stale.add(region)
                pause = min(pause * 2, 30)
                await asyncio.sleep(pause)

    async def _ask(self, path, headers=""):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(
            f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\nCookie: {self.cookies}\r\n{headers}\r\n".encode()
        )
        return reader, writer

    def copy(self):
        """Another tab on the same page."""
        twin = object.__new__(Tab)
        vars(twin).update(vars(self), shown={}, counts=Counter(), _refreshing={}, _stale=set())
        return twin

    def shows(self, region, text):
        return text.encode() in self.shown.get(region, (0, b""))[1]


class OpenTabs:
    """A context manager that keeps these tabs open."""

    def __init__(self, tabs):
        self.tabs = list(tabs)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._keep_open()), daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()

    def are_listening(self):
        return all(tab.is_listening for tab in self.tabs)

    def count(self, name):
        return sum(tab.counts[name] for tab in self.tabs)

    async def _keep_open(self):
        tasks = [asyncio.create_task(tab.stay_open()) for tab in self.tabs]
        await asyncio.to_thread(self._closing.wait)
        for task in tasks:
            task.cancel()
