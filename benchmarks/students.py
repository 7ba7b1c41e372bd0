"""A student without a browser: it fetches the page for its cookie, and then speaks Streamlit's WebSocket protocol."""

import asyncio
import json
import time
import urllib.request
from urllib.parse import urlsplit

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

PATIENCE = 120


class Student:
    def __init__(self, url: str, link: str) -> None:
        self.url, self.link = url, urlsplit(link)
        self.page_hash = ""
        self.elements: dict[tuple[int, ...], object] = {}
        self.timers: dict[str, asyncio.Task] = {}
        self.finished = asyncio.Event()
        self.asked = False

    async def open(self) -> "Student":
        def fetch() -> str:
            with urllib.request.urlopen(f"{self.url}/{self.link.path}") as response:
                return (response.headers["set-cookie"] or "").partition(";")[0]

        cookie = await asyncio.to_thread(fetch)
        self.socket = await connect(
            f"{self.url.replace('http', 'ws')}/_stcore/stream",
            subprotocols=["streamlit"],
            additional_headers={"Cookie": cookie},
            max_size=None,
            open_timeout=PATIENCE,
            ping_interval=None,
            proxy=None,
        )
        self.listening = asyncio.create_task(self._listen())
        await self.rerun()
        return self

    async def close(self) -> None:
        for task in (self.listening, *self.timers.values()):
            task.cancel()
        await self.socket.close()

    async def rerun(self, **widget) -> float:
        """Ask for a run, with one widget's new state, and give the seconds until it has ended."""
        start, self.asked = time.perf_counter(), True
        self.finished.clear()
        await self._send("", widget)
        await asyncio.wait_for(self.finished.wait(), PATIENCE)
        return time.perf_counter() - start

    async def press(self, label: str) -> float:
        (button,) = (found for found in self.find("button") if found.label == label)
        return await self.rerun(id=button.id, trigger_value=True, fragment=self.fragments[button.id])

    async def result(self) -> None:
        """Wait until the page is whole, with no progress bar on it."""
        while not self.finished.is_set() or self.find("progress"):
            await asyncio.sleep(0.02)
        problems = [found.message for found in self.find("exception")]
        problems += [found.body for found in self.find("alert") if found.format == found.ERROR]
        assert not problems, (self.link, problems)

    def find(self, kind: str) -> list:
        return [getattr(element, kind) for element in self.elements.values() if element.WhichOneof("type") == kind]

    def words(self) -> str:
        data = [json.dumps(json.loads(found.json), ensure_ascii=False) for found in self.find("bidi_component")]
        rest = [element.SerializeToString().decode(errors="ignore") for element in self.elements.values()]
        return "".join([*data, *rest]).replace("\\", "").replace("\u2060", "")

    async def _send(self, fragment: str, widget: dict) -> None:
        message = BackMsg()
        state = message.rerun_script
        state.query_string, state.page_name, state.page_script_hash = self.link.query, self.link.path, self.page_hash
        state.fragment_id, state.is_auto_rerun = widget.pop("fragment", fragment), bool(fragment)
        if widget:
            state.widget_states.widgets.add(**widget)
        await self.socket.send(message.SerializeToString())

    async def _poll(self, fragment: str, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            await self._send(fragment, {})

    async def _listen(self) -> None:
        self.fragments: dict[str, str] = {}
        async for data in self.socket:
            message = ForwardMsg.FromString(data)
            match message.WhichOneof("type"):
                case "new_session":
                    self.asked = False
                case "navigation":  # only a run of the whole page sends this
                    self.page_hash, self.elements = message.navigation.page_script_hash, {}
                    self.finished.clear()
                    while self.timers:
                        self.timers.popitem()[1].cancel()
                case "delta" if message.delta.HasField("new_element"):
                    element = self.elements[tuple(message.metadata.delta_path)] = message.delta.new_element
                    if element.HasField("button"):
                        self.fragments[element.button.id] = message.delta.fragment_id
                case "auto_rerun" if (asked := message.auto_rerun).fragment_id not in self.timers:
                    self.timers[asked.fragment_id] = asyncio.create_task(self._poll(asked.fragment_id, asked.interval))
                case "script_finished" if message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                    if not self.asked:
                        self.finished.set()
