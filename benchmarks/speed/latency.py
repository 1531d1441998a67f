"""How long the editor waits, beside ptxas. ptxas is on in the server, as it is for users."""

import re
import statistics
import time
from collections.abc import Callable, Iterator

from client import Server, Tab
from machine import Row, ms, p95, ptxas_seconds, seconds_of
from texts import (
    EXAMPLES,
    Subject,
    among_others,
    corpus,
    fma_loop,
    kernels_of_about,
    many_kernels,
    name_position,
)

LARGE = 100_000
_KEYSTROKES = 100
_LONGEST_NAME = 44
_BETWEEN_KEYS, _BETWEEN_HOVERS = 0.02, 0.01
_IDLE_HOVERS = 200


def keystrokes() -> Iterator[Row]:
    of_the_corpus = list(kernels_of_about(1500))
    ratios, details = {}, {}
    for subject in (*of_the_corpus, fma_loop(1400)):
        ours, theirs = _typing_p95(subject.text, subject), ptxas_seconds(subject.text, 5)
        ratios[subject] = theirs / ours
        details[subject] = (
            f"\n    {subject.name[:_LONGEST_NAME]:50}{theirs / ours:7.2f}  "
            f"{ms(ours)} against {ms(theirs)}"
        )
    ranked = sorted(ratios, key=ratios.__getitem__)
    detail = f"in the worst of {len(ranked)} kernels" + "".join(map(details.__getitem__, ranked))
    yield Row("Keystroke, 1,500 lines: times as fast as ptxas", ratios[ranked[0]], 3, detail)
    middle = sorted(of_the_corpus, key=ratios.__getitem__)[len(of_the_corpus) // 2]
    ours, inside = (
        _typing_p95(each, middle) for each in (middle.text, among_others(middle, LARGE))
    )
    detail = f"{ms(inside)} against {ms(ours)}, while ptxas builds the other kernels"
    yield Row("Keystroke among 100,000 lines: times as long", inside / ours, 1.5, detail, True)


def hovers() -> Iterator[Row]:
    small, large = (EXAMPLES / "sgemm.ptx").read_text(), many_kernels(LARGE)
    for where in ("another file", "that file"):
        with Server() as server:
            tab, place = Tab(server, small), name_position(small, "sgemm")
            while tab.hints(place[0])[0].startswith("~"):
                time.sleep(0.1)
            idle = _hover_times(tab, place, lambda times: len(times) == _IDLE_HOVERS)
            opened = Tab(server, large + small[small.index(".visible .entry") :])
            if where == "that file":
                tab, place = opened, (large.count("\n"), place[1])
            analysed = _hover_times(tab, place, lambda _, opened=opened: opened.has_diagnostics)
            assembled = _hover_times(tab, place, lambda times: len(times) == _IDLE_HOVERS)
            assert _has_estimates(opened), "ptxas was done before the hovers were"
        worst = max(p95(analysed), p95(assembled))
        detail = (
            f"{ms(p95(analysed))} while it is analysed, {ms(p95(assembled))} while it is "
            f"assembled, {ms(p95(idle))} idle"
        )
        yield Row(f"Hover in {where}: times as long as idle", worst / p95(idle), 5, detail, True)


def first_hints() -> Iterator[Row]:
    with_kernels = (each for each in corpus().values() if each.count(".entry") > 1)
    files = {"100,000 lines": many_kernels(LARGE), "the largest file": max(with_kernels, key=len)}
    for label, text in files.items():
        names = re.findall(r"\.entry\s+(\w+)", text)
        places = (name_position(text, names[len(names) * n // 4]) for n in range(4))
        ours = max(_first_hint_seconds(text, line) for line, _ in places)
        theirs = ptxas_seconds(text, 1)
        detail = f"{ms(ours)} at the slowest of 4 places, against {theirs:.1f} s"
        yield Row(f"First hints, {label}: times as fast as ptxas", theirs / ours, 20, detail)


def _typing_p95(text: str, subject: Subject) -> float:
    """A keystroke's time is its median in three sessions, as ptxas's is a median of runs."""
    sessions = (_typing_times(text, subject) for _ in range(3))
    return p95([statistics.median(each) for each in zip(*sessions, strict=True)])


def _typing_times(text: str, subject: Subject) -> list[float]:
    """Types copies of the kernel's own instructions into it, a character at a time."""
    name_line, _ = name_position(text, subject.kernel)
    lines = text.split("\n")
    line = next(n for n in range(name_line + 700, len(lines)) if lines[n].endswith(";"))
    own = (each.strip() for each in lines[line::-1] if re.fullmatch(r"\s+\w+\.\w[^{]*;", each))
    typed = "".join(f" {each}" for each in own)[:_KEYSTROKES]
    times = []
    with Server() as server:
        tab = Tab(server, text)
        assert all(each["severity"] > 1 for each in tab.diagnostics())
        for column, char in enumerate(typed, len(lines[line])):
            time.sleep(_BETWEEN_KEYS)
            started = time.perf_counter()
            tab.replace((line, column), (line, column), char)
            hints = tab.hints(name_line)
            tab.diagnostics()
            times.append(time.perf_counter() - started)
            assert " regs" in hints[0]
    return times


def _hover_times(
    tab: Tab, place: tuple[int, int], is_over: Callable[[list[float]], bool]
) -> list[float]:
    times: list[float] = []
    while not is_over(times):
        started = time.perf_counter()
        assert "per SM" in tab.hover(*place)
        times.append(time.perf_counter() - started)
        time.sleep(_BETWEEN_HOVERS)
    return times


def _has_estimates(tab: Tab) -> bool:
    return any(re.match(r"~\d+ regs", each) for each in tab.hints(0, 2 * LARGE))


def _first_hint_seconds(text: str, line: int) -> float:
    """From the opening, in a server that has only just started."""

    def once() -> float:
        with Server() as server:
            hints = []
            seconds = seconds_of(lambda: hints.extend(Tab(server, text).hints(line)))
        assert " regs" in hints[0]
        return seconds

    return statistics.median(once() for _ in range(3))
