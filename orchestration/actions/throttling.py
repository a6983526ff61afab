"""Limits on how often: guesses at a password or a code, and a token's requests. Web processes count together."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from orchestration.models import Counter
from orchestration.rules.chain import digest
from orchestration.rules.errors import TooMany
from orchestration.rules.limits import limit, setting_name
from orchestration.rules.words import count

SPAN = timedelta(minutes=15)
MINUTE = timedelta(minutes=1)


def _add(key: str, amount: int, until: datetime) -> Counter:
    """`until` ends the span, if this is its first count."""
    counter = Counter.objects.filter(key=key)
    with transaction.atomic():
        Counter.objects.bulk_create([Counter(key=key, until=until)], ignore_conflicts=True)
        counter.filter(until__lte=timezone.now()).update(count=0, until=until)
        counter.update(count=F("count") + amount)
        return counter.get()


def _seconds_to(moment: datetime) -> int:
    return max(1, math.ceil((moment - timezone.now()).total_seconds()))


def attempt(**limited: str) -> Callable[[], None]:
    """Count an attempt against each named limit, for its subject. Gives a function that takes it back.

    It is counted before it is judged, so that guesses made at the same moment cannot pass the limit together.
    """
    taken: list[Counter] = []

    def take_back() -> None:
        for counter in taken:
            Counter.objects.filter(key=counter.key, until=counter.until).update(count=F("count") - 1)

    for name, subject in limited.items():
        taken.append(_add(digest([name, subject]), 1, timezone.now() + SPAN))
        if taken[-1].count > limit(name):
            take_back()
            wait = _seconds_to(taken[-1].until)
            raise TooMany(
                f"There have been {limit(name):,} attempts in 15 minutes, which is the limit "
                f"({setting_name(name)}). Try again in {count(math.ceil(wait / 60), 'minute')}.",
                wait,
            )
    return take_back


@dataclass
class Tally:
    known: int = 0  # everyone's requests, when this process last reported
    unreported: int = 0


class TokenRequests:
    """Counts in memory, and reports once for each hundredth of the limit, so a quiet token never costs a query.

    Nobody is refused early. With several processes, each other one may let up to two hundredths more through.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.until = timezone.now()
        self.tallies: dict[str, Tally] = defaultdict(Tally)

    def count(self, token: str) -> None:
        most, now, report = limit("token_requests"), timezone.now(), 0
        with self.lock:
            if not self.until - MINUTE <= now < self.until:
                self.until = now.replace(second=0, microsecond=0) + MINUTE
                self.tallies.clear()
            tally, until = self.tallies[token], self.until
            if tally.known + tally.unreported >= most:
                raise TooMany(
                    f"A token is limited to {most:,} requests a minute. Wait {_seconds_to(until)} s, "
                    f"or raise {setting_name('token_requests')} on the server.",
                    _seconds_to(until),
                )
            tally.unreported += 1
            if tally.unreported >= most // 100:
                report, tally.known, tally.unreported = tally.unreported, tally.known + tally.unreported, 0
        if report:
            total = _add(digest([token, until.isoformat()]), report, until).count
            with self.lock:
                tally.known = max(tally.known, total)


token_requests = TokenRequests()


def tidy() -> None:
    Counter.objects.filter(until__lt=timezone.now() - SPAN).delete()
