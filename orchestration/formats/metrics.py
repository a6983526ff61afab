"""Prometheus's text format."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300, 3600)  # seconds
SUM = "sum"


class Family(NamedTuple):
    name: str
    kind: str
    help: str
    samples: Mapping[str, float]  # by what follows the name: a suffix, and labels


def labels(**pairs: object) -> str:
    escaped = {k: str(v).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") for k, v in pairs.items()}
    return "{" + ",".join(f'{name}="{value}"' for name, value in escaped.items()) + "}"


def bucket_of(seconds: float) -> str:
    return next((str(edge) for edge in BUCKETS if seconds <= edge), "+Inf")


def histogram(name: str, help: str, tallies: Iterable[tuple[str, str, float]]) -> Family:
    """From rows of labels, a bucket or `SUM`, and a value. A stored bucket counts only what fell into it."""
    series: dict[str, dict[str, float]] = defaultdict(dict)
    for named, bucket, value in tallies:
        series[named][bucket] = value
    samples = {}
    for named, stored in sorted(series.items()):
        total = 0.0
        for edge in (*map(str, BUCKETS), "+Inf"):
            total += stored.get(edge, 0)
            samples[f'_bucket{named[:-1]},le="{edge}"}}'] = total
        samples |= {f"_sum{named}": stored.get(SUM, 0), f"_count{named}": total}
    return Family(name, "histogram", help, samples)


def exposition(families: Iterable[Family]) -> str:
    lines = []
    for name, kind, help, samples in families:
        lines += [f"# HELP cyclegate_{name} {help}", f"# TYPE cyclegate_{name} {kind}"]
        lines += [f"cyclegate_{name}{rest} {value:.15g}" for rest, value in samples.items()]
    return "\n".join(lines) + "\n"
