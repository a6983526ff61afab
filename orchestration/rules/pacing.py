"""When a notification may go out."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

GAPS = {1: "1 minute", 5: "5 minutes", 15: "15 minutes", 60: "1 hour"}
REMINDERS = {1: "Every hour", 4: "Every 4 hours", 24: "Every day", 0: "Never"}
CHANNEL_GAP = timedelta(minutes=1)
PATIENCE = timedelta(days=3)  # with a webhook or a letter. News by mail is tried for as long as it is news.
STEP = timedelta(minutes=1)


def after_quiet(moment: datetime, zone: str, start: time | None, end: time | None, weekends: bool) -> datetime:
    """The first moment from this one on that is not quiet on the person's own clock."""

    def quiet(instant: datetime) -> bool:
        local = instant.astimezone(ZoneInfo(zone))
        if weekends and local.weekday() >= 5:
            return True
        if start is None or end is None:
            return False
        return start <= local.time() < end if start <= end else not end <= local.time() < start

    # Walking in real time, at most a long weekend, is right on the nights when a clock skips or repeats an hour.
    moment = moment.astimezone(UTC)
    while quiet(moment):
        moment = moment.replace(second=0, microsecond=0) + STEP
    return moment


def retry_wait(attempts: int, asked: float = 0) -> timedelta:
    """`asked` is the receiver's Retry-After."""
    return timedelta(seconds=max(min(5 * 2 ** min(attempts - 1, 10), 300), min(asked, 86_400)))
