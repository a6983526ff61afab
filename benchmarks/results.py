"""Printing a figure beside its goal, and the file that keeps the comparisons with peers."""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

FILE = Path(__file__).with_name("results.json")


def timed(job: Callable, *args: object) -> float:
    started = time.perf_counter()
    job(*args)
    return (time.perf_counter() - started) * 1000


def report(work: str, case: str, value: float, goal: float, unit: str = "ms") -> None:
    print(f"{work:<17} {case:<48} {value:7.1f} {unit}   goal {goal:g}{'' if value < goal else '   MISSED'}", flush=True)


def compared(work: str, case: str, peer: str, ours: list[float], theirs: list[float], goal: float) -> dict:
    ours_ms, peer_ms = (round(statistics.median(times), 1) for times in (ours, theirs))
    print(
        f"{work:<17} {case:<14} {ours_ms:7.1f} ms ({min(ours):.0f}-{max(ours):.0f})   "
        f"{peer} {peer_ms:7.1f} ms ({min(theirs):.0f}-{max(theirs):.0f})   {peer_ms / ours_ms:4.1f}x   "
        f"goal {goal}x{'' if peer_ms >= ours_ms * goal else '   MISSED'}",
        flush=True,
    )
    return {"work": work, "case": case, "peer": peer, "ours_ms": ours_ms, "peer_ms": peer_ms}


def keep(rows: list[dict]) -> None:
    """Each part replaces only its own rows."""
    earlier = json.loads(FILE.read_text()) if FILE.exists() else []
    others = [row for row in earlier if row["work"] not in {row["work"] for row in rows}]
    FILE.write_text(json.dumps(others + rows, indent=2) + "\n")
