"""The server's processes. Each is started as `python -m orchestration.site.parts NAME`."""

import asyncio
import gc
import logging
import os
import resource
import shutil
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from pathlib import Path

import django
from django.db import OperationalError, connection

from orchestration.rules.errors import BadInput, Problem

from .supervisor import chosen_parts, give_up

OPEN_FILES = 10_240  # the most that every macOS allows
# The server's parts load while `prepare` runs, and touch no data until the supervisor has seen it end well.
prepared = threading.Event()


def prepare() -> None:
    """Migrate, and print the address to open."""
    from django.conf import settings
    from django.contrib.auth.models import User

    from orchestration.actions.accounts import setup_code
    from orchestration.models import Heartbeat

    from . import upgrade
    from .celery import app

    upgrade.migrate()
    upgrade.require_same_storage()
    if not chosen_parts():  # /healthz must not speak for the last start's workers.
        Heartbeat.objects.all().delete()
    first_run = not User.objects.exists()
    if settings.REDIS_URL:
        try:
            app.connection_for_write().ensure_connection(max_retries=0).release()
        except Exception as error:
            raise BadInput(f"Cannot reach Redis: {error} Check REDIS_URL, and that Redis is running.") from None
    elif chosen_parts():
        raise BadInput("Parts that run apart need a broker between them. Set REDIS_URL, or leave out --only.")
    if chosen_parts() and connection.vendor == "sqlite":
        raise BadInput("Parts that run apart need PostgreSQL. Set DATABASE_URL, or leave out --only.")
    shutil.rmtree(settings.HOME / "spool", ignore_errors=True)  # The sweep sends again whatever still matters.
    print(f"{settings.BASE_URL}/setup/{setup_code()}/ (create your account)" if first_run else f"{settings.BASE_URL}/")


def web() -> None:
    import uvicorn
    from django.conf import settings
    from django.urls import get_resolver

    from .asgi import THREADS, Front
    from .system import beating
    from .warm_up import warm_up

    # Each waiting client is an open file, and many systems start a process with room for 1,024 or fewer.
    room, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(OPEN_FILES, most)
    if 0 <= room < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
    front = Front()
    get_resolver().check()  # Loads the views now, and not during someone's first request.
    gc.freeze()  # What is loaded stays, and a full collection that walked it would stall a request.
    prepared.wait()
    threading.Thread(target=warm_up, daemon=True).start()

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            front.closing.set()  # Waiters get their answer now, and ask the next server.
            await asyncio.sleep(0)
            await super().shutdown(sockets)
            await asyncio.to_thread(heartbeat.close)  # Here, since uvicorn then ends us with the signal that it got.

    config = uvicorn.Config(
        front,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
        timeout_graceful_shutdown=5,
    )
    with ExitStack() as heartbeat:
        heartbeat.enter_context(beating("web", lambda: {"threads": THREADS, "busy": front.watcher.waiting()}))
        Server(config).run(sockets=[socket.socket(fileno=int(os.environ["CYCLEGATE_SOCKET"]))])


def _worker(queue: str, threads: int, isolation: Callable[[], str] = str) -> None:
    # Threads, since all slow work is a child process with a time limit of its own, and forks would double the memory.
    from .celery import app
    from .system import as_worker

    warnings.filterwarnings("ignore", "You're running the worker with superuser")  # Its advice names no option of ours.
    warnings.filterwarnings("ignore", r"\sIn Celery 5\.1")  # About cancelling tasks, said whenever Redis is lost.
    app.loader.import_default_modules()
    worker_class = app.Worker  # and not Celery's command line, whose imports would take 11 MB
    gc.freeze()
    prepared.wait()
    with as_worker(queue, threads, isolation):
        worker = worker_class(
            hostname=f"{queue}@{socket.gethostname()}",
            queues=[queue],
            pool_cls="threads",
            concurrency=threads,
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        worker.start()
    sys.exit(worker.exitcode)


def scheduler() -> None:
    from celery import beat

    from .celery import app
    from .system import beating

    class Scheduler(beat.Scheduler):
        def apply_entry(self, entry: beat.ScheduleEntry, producer: object = None) -> None:
            try:
                self.apply_async(entry, producer=producer, advance=False)
            except Exception as error:  # Celery would log 6 kB each time, perhaps to the very disk that is full.
                logging.getLogger("scheduler").warning("The broker did not take %s: %s", entry.name, error)

    prepared.wait()
    with beating("scheduler") if chosen_parts() else nullcontext():  # Otherwise it is a thread of the desk's.
        beat.Service(app, scheduler_cls=Scheduler).start()


def desk() -> None:
    """Everything but checks. On one machine the scheduler is a thread here, since a process would cost 70 MB."""
    from celery import signals

    def schedule() -> None:
        try:
            scheduler()
        finally:
            os.kill(os.getpid(), signal.SIGTERM)  # The supervisor then starts both again.

    if not chosen_parts():
        signals.worker_ready.connect(lambda **_: threading.Thread(target=schedule, daemon=True).start(), weak=False)
    _worker("desk", 6)


def checks() -> None:
    from celery import signals
    from django.conf import settings

    from orchestration.workers import enclosure, sandbox

    signals.worker_shutting_down.connect(lambda **_: enclosure.shutting_down.set(), weak=False)
    _worker("checks", settings.CHECKS_AT_ONCE, sandbox.isolation)


def tidy() -> None:
    from orchestration.workers import machine

    machine.tidy()


def backup() -> None:
    from . import data

    data.back_up(Path(sys.argv[2]), "--json" in sys.argv[3:])


def restore() -> None:
    from . import data

    data.restore(Path(sys.argv[2]), "--json" in sys.argv[3:])


def manage() -> None:
    from django.core.management import execute_from_command_line

    from .upgrade import migrate

    if sys.argv[2:3] in (["createsuperuser"], ["changepassword"], ["audit"]):
        migrate()  # So that an operator can be made before the first start.
    execute_from_command_line(["cyclegate manage", *sys.argv[2:]])


def _follow_supervisor() -> None:
    """Standard input is a pipe from the supervisor. A byte lets us start, and it closes even if that is killed."""
    while os.read(0, 1):
        prepared.set()
    os.kill(os.getpid(), signal.SIGTERM)


PARTS: dict[str, Callable[[], None]] = {
    part.__name__: part for part in (prepare, web, desk, checks, scheduler, tidy, backup, restore, manage)
}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "orchestration.site.settings"
    os.environ["CYCLEGATE_PART"] = sys.argv[1]
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # They would load every view into every worker.
    if os.environ.pop("CYCLEGATE_SUPERVISED", ""):
        threading.Thread(target=_follow_supervisor, daemon=True).start()
    else:
        prepared.set()
    # Imports make hundreds of thousands of objects that live for ever, and by default are searched again and again.
    gc.set_threshold(10_000, 5, 5)
    try:
        django.setup()
        logging.captureWarnings(True)
        gc.freeze()
        PARTS[sys.argv[1]]()
    except OperationalError as error:
        give_up(BadInput(f"Cannot use the database: {' '.join(str(error).split())}. Check DATABASE_URL and the disk."))
    except Problem as problem:
        prepared.wait()  # A bad setting is for `prepare` to name, once.
        give_up(problem)
    finally:
        gc.freeze()  # or Python takes every module apart, one object at a time, before it exits


if __name__ == "__main__":
    main()
