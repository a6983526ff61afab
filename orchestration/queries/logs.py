"""A run's output, a piece at a time."""

from orchestration.models import Run
from orchestration.rules.remedies import remedy

# A chunk holds at most 64 KiB.
CHUNKS_A_PAGE = 16


def after(run: Run, cursor: int) -> tuple[str, int, bool]:
    """The next page of output, the cursor for the one after, and whether more is stored already."""
    chunks = list(run.chunks.filter(pk__gt=cursor).values_list("pk", "text")[: CHUNKS_A_PAGE + 1])
    page = chunks[:CHUNKS_A_PAGE]
    return "".join(text for _, text in page), page[-1][0] if page else cursor, len(chunks) > len(page)


def tail(run: Run, size: int) -> tuple[str, int, bool]:
    """About the last `size` characters, the cursor for what follows, and whether that is everything."""
    texts, length, cursor = [], 0, 0
    for pk, text in run.chunks.order_by("-pk").values_list("pk", "text").iterator(chunk_size=8):
        cursor = cursor or pk
        texts.append(text)
        length += len(text)
        if length > size:
            return "".join(reversed(texts))[-size:], cursor, False
    return "".join(reversed(texts)), cursor, True


def likely_remedy(run: Run) -> str:
    return remedy(tail(run, 20_000)[0]) if run.failed else ""
