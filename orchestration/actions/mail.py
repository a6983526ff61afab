"""Saying that a person is needed. It costs the caller's transaction one row; a worker does the rest."""

from django.conf import settings
from django.db.models import QuerySet

from orchestration.models import Cycle, Notice, Project, Request, Webhook
from orchestration.rules.chain import digest

from .base import enqueue, writing


def request_opened(request: Request) -> None:
    _raise(Notice.Kind.REQUEST, request.project_id, request.cycle_id, request.key)


def stuck(cycle: Cycle) -> None:
    _raise(Notice.Kind.STUCK, cycle.project_id, cycle.pk, f"{Notice.Kind.STUCK}:{cycle.pk}")


def not_landed(cycle: Cycle) -> None:
    _raise(Notice.Kind.NOT_LANDED, cycle.project_id, cycle.pk, f"{Notice.Kind.NOT_LANDED}:{cycle.pk}")


def alert(about: Cycle | Project, key: str, need: str, text: str, path: str = "") -> None:
    """Tell the operator something that is not a request, once for each key until `all_clear` is called with it.

    `need` completes "You need to …". `text` is plain text, and never a log. `path` is the page to open.
    """
    if _alerts(about, key).exists():  # The usual case in a sweep, which then takes no lock.
        return
    with writing():
        if not _alerts(about, key).exists():
            path = path or about.get_absolute_url()
            _raise(Notice.Kind.ALERT, *_place(about), digest(key), need=need, text=text, path=path)


def all_clear(about: Cycle | Project, key: str) -> None:
    """The cause of an alert is gone. If it has not been sent it will not be, and it can be raised again."""
    if (raised := _alerts(about, key)).exists():
        raised.update(over=True)


def _place(about: Cycle | Project) -> tuple[int, int | None]:
    return (about.project_id, about.pk) if isinstance(about, Cycle) else (about.pk, None)


def _alerts(about: Cycle | Project, key: str) -> QuerySet[Notice]:
    return Notice.objects.filter(kind=Notice.Kind.ALERT, project=_place(about)[0], key=digest(key), over=False)


def _raise(kind: str, project: int, cycle: int | None, key: str, **words: str) -> None:
    Notice.objects.create(kind=kind, project_id=project, cycle_id=cycle, key=key, **words)
    if settings.SENDS_MAIL or Webhook.objects.exists():  # Mail that is only kept can wait for the sweep.
        enqueue("notify")
