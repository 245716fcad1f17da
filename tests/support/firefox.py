"""Firefox, driven through WebDriver BiDi. Playwright can drive only its own build of Firefox."""

import asyncio
import itertools
import json
import shutil
import subprocess
from contextlib import contextmanager

import aiohttp
import pytest

from tests.support.crawls import in_thread
from tests.support.server import Site
from tests.support.services import until


class Firefox:
    """One tab. `frame` counts the frames to go into: 0 is the page, 1 its first frame, 2 the first frame of that."""

    def __init__(self, address):
        self._loop, self._ids = asyncio.new_event_loop(), itertools.count(1)
        self._run(self._connect(address))
        self.send("session.new", capabilities={})
        self._tab = self.send("browsingContext.create", type="tab")["context"]

    def _run(self, coroutine):
        return in_thread(self._loop.run_until_complete, coroutine)

    async def _connect(self, address):
        self._http = aiohttp.ClientSession()
        self._socket = await self._http.ws_connect(address, max_msg_size=0)

    async def _send(self, method, parameters):
        number = next(self._ids)
        await self._socket.send_json({"id": number, "method": method, "params": parameters})
        while (answer := await self._socket.receive_json()).get("id") != number:
            pass
        return answer

    def send(self, method, **parameters):
        """Returns None if the command fails, as it does while its frame is loading."""
        return self._run(self._send(method, parameters)).get("result")

    def context(self, frame=0):
        (found,) = self.send("browsingContext.getTree", root=self._tab)["contexts"]
        for _ in range(frame):
            found = found["children"][0] if found["children"] else {"context": "", "children": []}
        return found["context"]

    def goto(self, url):
        assert self.send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def _evaluate(self, expression, frame):
        # Code in a sandbox also runs in a frame that allows no scripts.
        target = {"context": self.context(frame), "sandbox": "tests"}
        answer = self.send("script.evaluate", expression=expression, target=target, awaitPromise=False)
        return (answer or {}).get("result", {})

    def wait_for(self, expression, frame=0):
        """Returns the value of the expression, once it is true."""
        return until(lambda: json.loads(self._evaluate(f"JSON.stringify({expression})", frame).get("value", "0")), 20)

    def click(self, selector, frame=0):
        find = f"(e => (e.scrollIntoView({{block: 'nearest'}}), e))(document.querySelector({json.dumps(selector)}))"
        element = {"sharedId": until(lambda: self._evaluate(find, frame).get("sharedId"), 20)}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": element}}
        self._perform("pointer", [move, *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))], frame)

    def type(self, text):
        self._perform("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")], 0)

    def _perform(self, device, actions, frame):
        sources = [{"type": device, "id": device, "actions": actions}]
        self.send("input.performActions", context=self.context(frame), actions=sources)

    def close(self):
        self._run(self._http.close())
        self._loop.close()


@contextmanager
def running_firefox(profile):
    program = shutil.which("firefox-esr") or pytest.skip("firefox-esr is not installed")
    # Firefox's own background requests go to this proxy, which answers none of them. Loopback needs no proxy.
    with Site({}) as proxy:
        preferences = {"network.proxy.type": 1, "network.proxy.failover_direct": False, "network.trr.mode": 5}
        preferences |= {"network.proxy.allow_bypass": False, "network.connectivity-service.enabled": False}
        for scheme in ("http", "ssl"):
            preferences |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": proxy.port}
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
        (profile / "user.js").write_text("".join(lines), encoding="utf-8")
        command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                address_file = profile / "WebDriverBiDiServer.json"
                server = json.loads(until(lambda: address_file.exists() and address_file.read_text(encoding="utf-8")))
                firefox = Firefox(f"ws://{server['ws_host']}:{server['ws_port']}/session")
                try:
                    yield firefox
                finally:
                    firefox.close()
            finally:
                process.terminate()
