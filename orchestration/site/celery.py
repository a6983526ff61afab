"""The Celery app. Checks have a queue of their own, so that an hour of tests never delays a merge or a mail."""

from datetime import UTC, datetime

from celery import Celery
from django.conf import settings

# Seconds between runs.
SCHEDULE = {"sweep": 3, "sweep_inbox": 3, "follow_records": 5, "follow_remotes": 60, "remind": 60, "tidy": 3600}
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
ON_REDIS = {
    # The sweep sends again what a dead worker held, so Redis need not keep track of it. If it did, each task that ended
    # while Redis was away would keep its thread's place for good, and a busy worker would never take another.
    "ack_emulation": False,
    "global_keyprefix": "cyclegate:",
    "socket_connect_timeout": 2,
    "max_retries": 0,
}

app = Celery("cyclegate", include=["orchestration.workers.tasks"], set_as_current=False)
app.set_default()
app.conf.update(
    task_default_queue="desk",
    task_routes={"check": {"queue": "checks"}},
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    beat_schedule={
        task: {"task": task, "schedule": seconds, "last_run_at": LONG_AGO, "options": {"expires": max(seconds, 15)}}
        for task, seconds in SCHEDULE.items()
    },
)
if settings.REDIS_URL:
    app.conf.broker_url = settings.REDIS_URL
    app.conf.broker_transport_options = ON_REDIS
else:
    app.conf.broker_url = "spool://localhost"
    app.conf.broker_transport = "orchestration.site.spool:Transport"
    app.conf.broker_transport_options = {"root": str(settings.HOME / "spool")}
