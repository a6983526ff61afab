"""A run's output, a piece at a time."""

from orchestration.models import Run
from orchestration.rules.remedies import remedy

PAGE = 1024 * 1024  # characters
EXPIRED = "[This output was older than CYCLEGATE_KEEP_LOGS_DAYS, and has been removed.]\n"


def after(run: Run, cursor: int) -> tuple[str, int, bool]:
    """The next page of output, the cursor for the one after, and whether more is stored already."""
    if run.log_expired:
        return EXPIRED, cursor, False
    texts: list[str] = []
    length = 0
    for chunk in run.chunks.filter(pk__gt=cursor).iterator(chunk_size=32):
        if length >= PAGE:
            return "".join(texts), cursor, True
        texts.append(chunk.content)
        cursor, length = chunk.pk, length + len(texts[-1])
    return "".join(texts), cursor, False


def tail(run: Run, size: int) -> tuple[str, int, bool]:
    """About the last `size` characters, the cursor for what follows, and whether that is everything."""
    if run.log_expired:
        return EXPIRED, 0, True
    texts, length, cursor = [], 0, 0
    for chunk in run.chunks.order_by("-pk").iterator(chunk_size=8):
        cursor = cursor or chunk.pk
        texts.append(chunk.content)
        length += len(texts[-1])
        if length > size:
            return "".join(reversed(texts))[-size:], cursor, False
    return "".join(reversed(texts)), cursor, True


def likely_remedy(run: Run) -> str:
    return (
        remedy(tail(run, 20_000)[0]) if run.failed and (run.kind, run.failed_step) != (Run.Kind.RED, "verify") else ""
    )
