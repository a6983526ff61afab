"""The server as a whole: its processes, its queues and its metrics. Every process gives the same answer."""

from collections import Counter
from datetime import datetime
from typing import Any

from celery import current_app
from django.conf import settings
from django.db.models import Count, Min, QuerySet
from django.utils import timezone

from orchestration.formats.metrics import Family, histogram, labels
from orchestration.models import Cycle, Heartbeat, Message, Notification, Peer, Project, Request, Run, Tally

from . import health, history
from .inbox import UNTRIAGED

QUEUES = {"desk": "Boundary checks, merges, mail and sweeps", "checks": "Commands"}
PROCESSES = ("web", *QUEUES, "scheduler")
HISTOGRAMS = {
    "http": ("http_request_seconds", "Time in Django for a request, without what a long poll waits."),
    "task": ("task_seconds", "Time that a worker spent on a task."),
    "wait": ("run_wait_seconds", "Time from queueing a run to starting it."),
}


def limit_of(project: Project) -> int | None:
    return project.checks_at_once or settings.CHECKS_PER_PROJECT


def queued_checks() -> QuerySet[Run]:
    return Run.objects.filter(state=Run.State.QUEUED).exclude(kind=Run.Kind.INSPECT)


def checks_under_way() -> QuerySet[Run]:
    """One that was cancelled counts until its worker lets go."""
    return Run.objects.filter(lease_until__gt=timezone.now()).exclude(kind=Run.Kind.INSPECT)


def _depths() -> dict[str, int]:
    """Nothing, if the broker does not answer."""
    try:
        with current_app.connection_for_read() as broker:
            channel = broker.ensure_connection(max_retries=0).default_channel
            return {queue: channel.queue_declare(queue=queue).message_count for queue in QUEUES}
    except Exception:  # Each transport has errors of its own.
        return {}


def overview() -> dict[str, Any]:
    beats = list(Heartbeat.objects.order_by("part", "host", "started_at"))
    names = ("part", "host", "pid", "threads", "busy", "isolation", "started_at", "at")
    processes: list[dict[str, Any]] = [
        {name: getattr(beat, name) for name in names}
        | {"up": health.is_recent(beat.at), "queue": beat.part if beat.part in QUEUES else None}
        for beat in beats
        if beat.part in PROCESSES
    ]
    depths, queues = _depths(), []
    for queue, work in QUEUES.items():
        workers = [each for each in processes if each["queue"] == queue and each["up"]]
        sums = {name: sum(worker[name] for worker in workers) for name in ("threads", "busy")}
        queues.append({"name": queue, "work": work, "depth": depths.get(queue), "workers": len(workers), **sums})
    waiting = {
        row["project"]: row for row in queued_checks().values("project").annotate(n=Count("id"), at=Min("created_at"))
    }
    running = Counter(checks_under_way().values_list("project", flat=True))
    projects = [
        {
            "slug": project.slug,
            "checks_at_once": project.checks_at_once,
            "limit": limit_of(project),
            "running": running[project.pk],
            "queued": waiting.get(project.pk, {}).get("n", 0),
            "oldest": waiting.get(project.pk, {}).get("at"),
        }
        for project in Project.objects.only("slug", "checks_at_once")
    ]
    swept = next((beat.at for beat in beats if beat.part == "sweep"), None)
    state = {"last_sweep": swept, "sweeping": bool(swept and health.is_recent(swept)), "broker_up": bool(depths)}
    return state | {"processes": processes, "queues": queues, "projects": projects}


def _age(moment: datetime | None) -> float:
    return round((timezone.now() - moment).total_seconds(), 3) if moment else 0


def _counted(name: str, help: str, rows: QuerySet[Any], field: str, known: Any = ()) -> Family:
    counts = dict.fromkeys(known, 0) | dict(rows.order_by().values_list(field).annotate(n=Count("*")))
    return Family(name, "gauge", help, {labels(**{field: value}): n for value, n in counts.items()})


def metrics() -> list[Family]:
    now, head = overview(), history.head()
    live = [process for process in now["processes"] if process["up"]]

    def gauge(name: str, help: str, samples: dict[str, float] | float) -> Family:
        return Family(name, "gauge", help, samples if isinstance(samples, dict) else {"": samples})

    def by_queue(field: str) -> dict[str, float]:
        return {labels(queue=queue["name"]): queue[field] for queue in now["queues"] if queue[field] is not None}

    def by_project(field: str, shown: Any = int) -> dict[str, float]:
        return {labels(project=project["slug"]): shown(project[field]) for project in now["projects"]}

    up = {labels(part=part): sum(process["part"] == part for process in live) for part in PROCESSES}
    requests, tallies = Request.objects.filter(state=Request.State.OPEN), list(Tally.objects.all())
    swept = now["last_sweep"].timestamp() if now["last_sweep"] else 0
    unsent = (Notification.State.QUEUED, Notification.State.FAILED)
    return [
        gauge("processes", "Processes that are running.", {**up}),
        gauge("worker_threads", "Threads of the running workers.", by_queue("threads")),
        gauge("worker_threads_busy", "Threads that have a task.", by_queue("busy")),
        gauge("queue_depth", "Messages in the broker.", by_queue("depth")),
        gauge("broker_up", "1 if the broker answers.", int(now["broker_up"])),
        gauge("last_sweep_timestamp_seconds", "When the last sweep started, or 0.", swept),
        gauge("waiting_clients", "Long polls being held.", sum(p["busy"] for p in live if p["part"] == "web")),
        gauge("checks_running", "Checks that a worker holds.", by_project("running")),
        gauge("checks_queued", "Checks that wait for their turn.", by_project("queued")),
        gauge("oldest_queued_check_seconds", "How long the oldest check has waited.", by_project("oldest", _age)),
        _counted("cycles", "Cycles in each stage.", Cycle.objects.all(), "stage"),
        _counted("open_requests", "Requests in the queue.", requests, "kind"),
        gauge(
            "oldest_open_request_seconds",
            "How long the oldest request has waited.",
            _age(requests.aggregate(at=Min("created_at"))["at"]),
        ),
        _counted(
            "notifications",
            "Notifications that are not delivered.",
            Notification.objects.filter(state__in=unsent),
            "state",
            unsent,
        ),
        _counted(
            "inbox_messages",
            "Messages that are not triaged.",
            Message.objects.filter(state__in=UNTRIAGED),
            "state",
            UNTRIAGED,
        ),
        gauge("failing_peers", "Peers whose last sync had a problem.", Peer.objects.exclude(problem="").count()),
        gauge("history_broken", "1 if the last audit found the history altered.", int(bool(head.broken))),
        Family("events_total", "counter", "Events in the history.", {"": head.number}),
        *(
            histogram(name, help, ((t.labels, t.bucket, t.value) for t in tallies if t.family == family))
            for family, (name, help) in HISTOGRAMS.items()
        ),
    ]
