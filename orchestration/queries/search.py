"""One search across cycles, requests and messages. Each is searched as its own list searches it."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal, NamedTuple

from django.db.models import Q, QuerySet

from orchestration.models import Cycle, Message, Request
from orchestration.rules.roles import Actor
from orchestration.rules.words import one_line

from . import access, cycles, inbox, requests
from .paging import AHEAD, window
from .words import spellings, words_of

Kind = Literal["cycles", "requests", "messages"]
KINDS: tuple[Kind, ...] = ("cycles", "requests", "messages")
TITLE = 160  # characters
BEFORE = 40  # characters of an excerpt that come before the word


class Hit(NamedTuple):
    row: Cycle | Request | Message
    id: str
    project: str
    title: str
    state: str
    at: datetime
    excerpt: str  # where a word stands that the title does not have


class Found(NamedTuple):
    hits: list[Hit]
    total: int

    @property
    def roughly(self) -> str:
        return f"{AHEAD}+" if self.total > AHEAD else str(self.total)


class Source(NamedTuple):
    reached: QuerySet[Any]
    matching: list[QuerySet[Any]]  # one after the other, each in the order of an index
    shown: QuerySet[Any]
    hit: Callable[[Any, list[str]], Hit]


def find(
    actor: Actor, kind: Kind, typed: str, project: str = "", offset: int = 0, limit: int = 10, *, counted: bool = True
) -> Found:
    """The newest first, but open requests before decided ones, and before all else whatever has `typed` as its id."""
    if not (words := words_of(typed)):
        return Found([], 0)
    source = SOURCES[kind](actor, typed, project)
    parts, rows, total = source.matching, list[Any](), 0
    if named := _named(kind, words[0].removeprefix("#")) if len(words) == 1 else None:
        parts = [source.reached.filter(named).order_by("-pk"), *(part.exclude(named) for part in parts)]
    for part in parts:
        more, count = window(part, source.shown, max(0, offset - total), limit - len(rows), counted=counted)
        rows, total = rows + more, total + count
    return Found([source.hit(row, words) for row in rows], total)


def _named(kind: Kind, word: str) -> Q | None:
    if kind == "cycles":
        return Q(key=word)
    return Q(pk=int(word)) if re.fullmatch("[0-9]{1,18}", word) else None


def _cycles(actor: Actor, typed: str, project: str) -> Source:
    def hit(cycle: Cycle, words: list[str]) -> Hit:
        title, excerpt = _shown(cycle.title, [cycle.branch], [word for word in words if word != cycle.key])
        return Hit(cycle, cycle.key, cycle.project.slug, title, cycle.stage, cycle.changed_at, excerpt)

    reached = access.cycles(actor, project)
    return Source(reached, [cycles.search(reached, words=typed)], Cycle.objects.select_related("project"), hit)


def _requests(actor: Actor, typed: str, project: str) -> Source:
    def hit(asked: Request, words: list[str]) -> Hit:
        answers = [text for each in asked.decisions.all() for text in (each.option, each.note, each.instead)]
        title, excerpt = _shown(asked.text, [*answers, *asked.words()], words)
        return Hit(asked, str(asked.pk), asked.project.slug, title, asked.state, asked.created_at, excerpt)

    reached = requests.search(access.requests(actor), project=project)
    reached = reached.filter(state__in=(Request.State.OPEN, Request.State.DECIDED))
    found = requests.search(reached, typed)
    matching = [found.filter(state=Request.State.OPEN).order_by("-id"), requests.history(found)]
    return Source(reached, matching, Request.objects.select_related("project").prefetch_related("decisions"), hit)


def _messages(actor: Actor, typed: str, project: str) -> Source:
    def hit(message: Message, words: list[str]) -> Hit:
        title, excerpt = _shown(message.subject, [message.body, message.via], words)
        slug = message.mailbox.project.slug
        return Hit(message, str(message.pk), slug, title, message.state, message.sent_at, excerpt)

    reached = access.messages(actor, project)
    return Source(reached, [inbox.search(reached, "", typed)], Message.objects.select_related("mailbox__project"), hit)


def _shown(heading: str, texts: list[str], words: list[str]) -> tuple[str, str]:
    """The title, and an excerpt of one of the texts."""
    title = one_line(heading.partition("\n")[0], TITLE)
    missing = [pattern for pattern in map(spellings, words) if not re.search(pattern, title)]
    for text in texts if missing else ():
        if match := re.search(missing[0], text):
            start = max(0, match.start() - BEFORE)
            return title, ("…" if start else "") + one_line(text[start : start + 2 * TITLE], TITLE)
    return title, ""


SOURCES = {"cycles": _cycles, "requests": _requests, "messages": _messages}
