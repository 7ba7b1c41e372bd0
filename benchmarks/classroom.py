"""A class on one server. The students run on the same computer, so their own work counts against it.

python -m benchmarks.classroom lessons     # all open each link of the lesson plans at the same moment
python -m benchmarks.classroom busy        # one user's clicks, beside everyone's searches and a training run
python -m benchmarks.classroom memory      # oversized jobs, and what is still held after ten large searches
"""

import argparse
import asyncio
import os
import re
import time

import numpy as np
import psutil

from benchmarks.students import Student
from tests.browser.driver import ROOT, serving

LINK = re.compile(r'\(http://localhost:8501/(\S+) "([^"]+)"\)')


def processes() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def memory(kind: str = "pss") -> float:
    """Of the server and all its workers, in MB. PSS counts a shared page once, and RSS once for each process."""
    total = 0
    for process in processes():
        try:
            total += getattr(process.memory_full_info() if kind == "pss" else process.memory_info(), kind)
        except psutil.Error:
            continue
    return total / 1e6


async def follow_memory(peaks: dict[str, float]) -> None:
    while True:
        for kind in ("pss", "rss"):
            peaks[kind] = max(peaks.get(kind, 0), await asyncio.to_thread(memory, kind))
        await asyncio.sleep(1)


async def visit(url: str, link: str) -> tuple[Student, float]:
    start = time.perf_counter()
    student = await Student(url, link).open()
    await student.result()
    return student, time.perf_counter() - start


async def lessons(url: str, args: argparse.Namespace) -> None:
    plans = sorted((ROOT / "docs" / "lessons").glob("*.md"))
    found = [case for plan in plans for case in LINK.findall(plan.read_text(encoding="utf-8")) if args.only in case[0]]
    server, slowest = psutil.Process().children()[0], []
    for link, promised in found:
        before = sum(server.cpu_times()[:2])
        visits = await asyncio.gather(*(visit(url, link) for _ in range(args.users)))
        used = sum(server.cpu_times()[:2]) - before
        for student, _ in visits:
            assert promised in student.words(), (link, promised)
            await student.close()
        slowest.append(max(seconds for _, seconds in visits))
        print(f"{slowest[-1]:5.1f} s for the last user, {used:4.1f} s of the server's CPU: {link[:90]}", flush=True)
    print(f"{len(found)} links: median {np.median(slowest):.1f} s, slowest {max(slowest):.1f} s")


async def busy(url: str, args: argparse.Namespace) -> None:
    peaks: dict[str, float] = {}
    watcher = asyncio.create_task(follow_memory(peaks))
    reader, _ = await visit(url, "learn?learn.stop=real")
    trainer, _ = await visit(url, "train?example=crl_fig1c&train.graph-prior.steps=50000")
    await trainer.press("Start")
    search = "step_through?example=appendix_d&source=samples&mode=best&rows=20000&seed="
    start = time.perf_counter()
    searches = asyncio.gather(*(visit(url, f"{search}{1000 + number}") for number in range(args.users)))
    clicks, short = [], []
    while not searches.done() and time.perf_counter() - start < args.seconds:
        clicks.append(await reader.press(("Continue →", "← Previous")[len(clicks) % 2]))
        if len(clicks) % 4 == 0:  # a link that needs a small search of its own
            other, seconds = await visit(url, f"step_through?example=case2&source=samples&rows=1000&seed={len(clicks)}")
            short.append(seconds)
            await other.close()
        await asyncio.sleep(0.3)
    assert trainer.find("progress"), "the training run should have lasted throughout"
    ending = "all had ended" if searches.done() else "some were still under way"
    print(f"{args.users} searches and a training run, for {time.perf_counter() - start:.0f} s: {ending}")
    for name, times in (("clicks", clicks), ("new small searches", short)):
        middle, high = np.percentile(times, [50, 95])
        print(f"{len(times)} {name}: median {middle:.2f} s, 95th percentile {high:.2f} s, slowest {max(times):.2f} s")
    print(f"peak memory: {peaks['pss']:,.0f} MB (PSS); {peaks['rss']:,.0f} MB (sum of RSS)")
    watcher.cancel()
    searches.cancel()
    await asyncio.gather(searches, return_exceptions=True)


async def held(url: str, _: argparse.Namespace) -> None:
    wide = "dag{L[latent];L->{" + " ".join(f"x{number}" for number in range(900)).replace(" ", ";") + "}}"
    print(f"idle: {memory():,.0f} MB")
    for link, button in (
        (f"step_through?graph={wide}&source=samples&rows=200000", ""),
        ("train?example=crl_pendulum&train.pictures=50000", "Start"),
    ):
        start = time.perf_counter()
        student = await Student(url, link).open()
        if button:
            await student.press(button)
        (refusal,) = (alert.body for alert in student.find("alert") if alert.format == alert.ERROR)
        print(f"{time.perf_counter() - start:.1f} s, {memory():,.0f} MB:", refusal.replace("\\", ""))
    peaks: dict[str, float] = {}
    watcher = asyncio.create_task(follow_memory(peaks))
    for seed in range(1000, 1010):
        await visit(url, f"step_through?example=appendix_d&source=samples&rows=200000&seed={seed}")
    await asyncio.sleep(100)
    print(f"ten large searches: peak {peaks['pss']:,.0f} MB; {memory():,.0f} MB 100 s later, with their tabs open")
    watcher.cancel()


def main() -> None:
    parts = {"lessons": lessons, "busy": busy, "memory": held}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--users", type=int, default=30)
    parser.add_argument("--only", default="", help="open only the links that hold this text")
    parser.add_argument("--seconds", type=float, default=60, help="how long to click at most")
    args = parser.parse_args()
    with serving() as url:
        print(f"{os.cpu_count()} cores, {psutil.cpu_percent(1):.0f}% busy before the start")
        asyncio.run(parts[args.part](url, args))


if __name__ == "__main__":
    main()
