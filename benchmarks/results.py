"""One line of a comparison, and the file that keeps them."""

import json
import statistics
from pathlib import Path

FILE = Path(__file__).with_name("results.json")


def compared(work: str, case: str, peer: str, ours: list[float], theirs: list[float], goal: float) -> dict:
    ours_ms, peer_ms = (round(statistics.median(times), 1) for times in (ours, theirs))
    print(
        f"{work:<17} {case:<8} {ours_ms:7.1f} ms ({min(ours):.0f}-{max(ours):.0f})   "
        f"{peer} {peer_ms:7.1f} ms ({min(theirs):.0f}-{max(theirs):.0f})   {peer_ms / ours_ms:4.1f}x   "
        f"goal {goal}x{'' if peer_ms >= ours_ms * goal else '   MISSED'}",
        flush=True,
    )
    return {"work": work, "case": case, "peer": peer, "ours_ms": ours_ms, "peer_ms": peer_ms}


def keep(rows: list[dict]) -> None:
    """A part that is run by itself replaces only its own rows."""
    measured = {(row["work"], row["case"]) for row in rows}
    earlier = json.loads(FILE.read_text()) if FILE.exists() else []
    others = [row for row in earlier if (row["work"], row["case"]) not in measured]
    FILE.write_text(json.dumps(others + rows, indent=2) + "\n")
