"""A class on one server. The students run on the same computer, so their own work counts against it."""

import asyncio
import re
import sys
import time

import numpy as np
import psutil

from benchmarks.figures import Figure, Figures, Size, at_most
from benchmarks.students import Student
from tests.browser.driver import ROOT, serving

STUDENTS, LINK_SECONDS, CLICK_SECONDS = 30, 5, 1
LINK = re.compile(r'\(http://localhost:8501/(\S+) "([^"]+)"\)')


def processes() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def megabytes(kind: str = "pss") -> float:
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
            peaks[kind] = max(peaks.get(kind, 0), await asyncio.to_thread(megabytes, kind))
        await asyncio.sleep(1)


async def visit(url: str, link: str) -> tuple[Student, float]:
    start = time.perf_counter()
    student = await Student(url, link).open()
    await student.result()
    return student, time.perf_counter() - start


async def open_lessons(url: str, size: Size) -> list[Figure]:
    plans, users, waits = sorted((ROOT / "docs" / "lessons").glob("*.md")), size.count(STUDENTS), []
    found = [case for plan in plans for case in LINK.findall(plan.read_text(encoding="utf-8"))]
    for link, promised in size.cases(found):
        visits = await asyncio.gather(*(visit(url, link) for _ in range(users)))
        for student, _ in visits:
            assert promised in student.words(), (link, promised)
            await student.close()
        waits.append(max(seconds for _, seconds in visits))
        print(f"{waits[-1]:5.1f} s: {link[:90]}", file=sys.stderr)
    return [
        (f"{users} students open one link at the same moment", "until the last has the result", "target"),
        (f"the median of the lessons' {len(waits)} links", f"{np.median(waits):.1f} s", ""),
        ("the slowest link", f"{max(waits):.1f} s", at_most(max(waits), LINK_SECONDS)),
    ]


async def click_beside_searches(url: str, size: Size) -> list[Figure]:
    users, longest = size.count(STUDENTS), 5 if size.quick else 60
    peaks: dict[str, float] = {}
    watcher = asyncio.create_task(follow_memory(peaks))
    reader, _ = await visit(url, "learn?learn.stop=real")
    trainer, _ = await visit(url, "train?example=crl_fig1c&train.graph-prior.steps=50000")
    await trainer.press("Start")
    search = "step_through?example=appendix_d&source=samples&mode=best&rows=20000&seed="
    start = time.perf_counter()
    searches = asyncio.gather(*(visit(url, f"{search}{1000 + number}") for number in range(users)))
    clicks, short = [], []
    while not short or (not searches.done() and time.perf_counter() - start < longest):
        clicks.append(await reader.press(("Continue →", "← Previous")[len(clicks) % 2]))
        if len(clicks) % 4 == 0:  # a link that needs a small search of its own
            other, seconds = await visit(url, f"step_through?example=case2&source=samples&rows=1000&seed={len(clicks)}")
            short.append(seconds)
            await other.close()
        await asyncio.sleep(0.3)
    assert trainer.find("progress"), "the training run should have lasted throughout"
    ending = "all had ended" if searches.done() else "some were still under way"
    figures: list[Figure] = [
        f"Here {users} students each start a different search (Appendix D, 20,000 rows), and another trains a flow. "
        f"Others are timed for {time.perf_counter() - start:.0f} s, by when {ending}. The server's memory peaks at "
        f"{peaks['pss']:,.0f} MB, or {peaks['rss']:,.0f} MB as a sum of resident sizes.",
        ("meanwhile", "times", "median", "95th percentile", "slowest", "target"),
    ]
    for title, times, target in (
        ("a click in a lesson", clicks, at_most(max(clicks), CLICK_SECONDS)),
        ("a new tab that needs a small search", short, ""),
    ):
        cells = (f"{value:.2f} s" for value in np.percentile(times, [50, 95, 100]))
        figures.append((title, len(times), *cells, target))
    watcher.cancel()
    searches.cancel()
    await asyncio.gather(searches, return_exceptions=True)
    return figures


async def ask_too_much(url: str, size: Size) -> list[Figure]:
    wide = "dag{L[latent];L->{" + " ".join(f"x{number}" for number in range(900)).replace(" ", ";") + "}}"
    figures: list[Figure] = [("the server with all its workers", "memory"), ("idle", f"{megabytes():,.0f} MB")]
    refusals = []
    for link, button in (
        (f"step_through?graph={wide}&source=samples&rows=200000", ""),
        ("train?example=crl_pendulum&train.pictures=50000", "Start"),
    ):
        start = time.perf_counter()
        student = await Student(url, link).open()
        if button:
            await student.press(button)
        assert any(alert.format == alert.ERROR for alert in student.find("alert")), f"{link} was not refused"
        refusals.append(time.perf_counter() - start)
    title = "after refusing 200,000 rows of 900 columns (in {:.1f} s) and 50,000 pictures (in {:.1f} s)"
    figures.append((title.format(*refusals), f"{megabytes():,.0f} MB"))
    peaks: dict[str, float] = {}
    watcher, seeds, pause = asyncio.create_task(follow_memory(peaks)), size.seeds(10), size.count(100)
    for seed in seeds:
        await visit(url, f"step_through?example=appendix_d&source=samples&rows=200000&seed={seed}")
    await asyncio.sleep(pause)
    watcher.cancel()
    return [
        *figures,
        (f"at its peak during {len(seeds)} searches of 200,000 rows", f"{peaks['pss']:,.0f} MB"),
        (f"{pause} s after those, with their tabs still open", f"{megabytes():,.0f} MB"),
    ]


def lessons(size: Size) -> Figures:
    with serving() as url:
        yield from asyncio.run(open_lessons(url, size))


def busy(size: Size) -> Figures:
    with serving() as url:
        yield from asyncio.run(click_beside_searches(url, size))


def memory(size: Size) -> Figures:
    with serving() as url:
        yield from asyncio.run(ask_too_much(url, size))
