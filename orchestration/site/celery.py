"""The Celery app. Checks have a queue of their own, so that an hour of tests never delays a merge or a mail."""

from datetime import UTC, datetime

from celery import Celery
from django.conf import settings

from orchestration.rules.limits import limit

# Seconds between runs.
SCHEDULE = {"sweep": 3, "sweep_inbox": 3, "follow_records": 5, "follow_remotes": 60, "remind": 60, "tidy": 3600}
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)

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
    app.conf.broker_transport_options = {
        "visibility_timeout": limit("check_time") + 3600,  # Redis delivers a task again once this has passed.
        "global_keyprefix": "cyclegate:",
        "socket_connect_timeout": 2,
        "max_retries": 0,
    }
else:
    app.conf.broker_url = "spool://localhost"
    app.conf.broker_transport = "orchestration.site.spool:Transport"
    app.conf.broker_transport_options = {"root": str(settings.HOME / "spool")}
