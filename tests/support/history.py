"""Years of history in seconds: a few real cycles, copied by SQL into many projects, with a chain that holds."""

import hashlib
import json
import random
import shutil
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, timedelta
from functools import partial

from django.db import connection, transaction
from django.db.models import DateTimeField, Max
from django.utils import timezone

from orchestration import models
from orchestration.models import ChainHead, Cycle, Event, Project
from orchestration.rules.verdict import OPEN
from orchestration.site.tables import continue_after

SPAN = timedelta(days=730)
OPEN_SHARE = 0.02
# Each table that is copied, and the way from a row to its cycle.
OWNERS = {
    models.Cycle: "pk",
    models.Revision: "cycle",
    models.Submission: "cycle",
    models.Run: "cycle",
    models.LogChunk: "run__cycle",
    models.Request: "cycle",
    models.Decision: "request__cycle",
    models.Dispatch: "revision__cycle",
    models.Task: "cycle",
    models.Mark: "task__cycle",
}
VERBS = "Retry Cache Validate Speed-up Simplify Document Log Migrate Paginate Translate".split()  # noqa: SIM905
THINGS = "uploads invoices sessions exports refunds thumbnails webhooks carts reports coupons".split()  # noqa: SIM905
RARE, RAREST = "quokka", "zeppelin"  # in the titles of one cycle in 1,500, and of the oldest alone
EVENT_COLUMNS = "number, at, kind, actor, project_id, cycle_id, text, data, previous, hash"
canonical = partial(json.dumps, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def add_projects(count):
    """Copies of the one that there is."""
    project = Project.objects.get()
    store, name = project.store_path, project.slug
    for number in range(2, count + 1):
        project.pk, project.slug, project.folder = None, f"{name}-{number}", f"{name}-{number}"
        project.save()
        shutil.copytree(store, project.store_path)


def grow(originals, cycles, events=0, open_share=OPEN_SHARE):
    """Copy the cycles with these ids until there are so many, and then move the target until there are so many events.

    An id that is given twice is copied twice as often. The open cycles are among the newest.
    """
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":  # Checking millions of foreign keys would take most of the time.
            cursor.execute("SET LOCAL session_replication_role = replica")
        owned = {model: list(_rows(model, originals)) for model in OWNERS}
        stride = max(pk for rows in owned.values() for pk, _ in rows) + 1
        first = max(model.objects.aggregate(last=Max("pk", default=0))["last"] for model in OWNERS) // stride + 1
        copies = list(_plan(originals, cycles - Cycle.objects.count(), open_share, first, stride))
        starts = _history(cursor, copies, events)
        moment = "timestamptz" if connection.vendor == "postgresql" else "text"
        columns = f"shift bigint, original bigint, project bigint, name text, title text, at {moment}, later bigint"
        cursor.execute(f"CREATE TEMPORARY TABLE copies ({columns})")
        _insert(cursor, "copies", ((*copy[:5], _stored(copy[5]), at) for copy, at in zip(copies, starts, strict=True)))
        for model, rows in owned.items():
            _copy(cursor, model, rows)
            continue_after(model, copies[-1][0] + stride)
        cursor.execute("DROP TABLE copies")
        Project.objects.update(last_number=int(copies[-1][3]))


def _rows(model, originals):
    return model.objects.filter(**{f"{OWNERS[model]}__in": originals}).values_list("pk", OWNERS[model])


def _plan(originals, count, open_share, first, stride):
    stages = dict(Cycle.objects.filter(pk__in=originals).values_list("pk", "stage"))
    live, ended = ([pk for pk in originals if (stages[pk] in OPEN) == wanted] for wanted in (True, False))
    projects, now, chance = list(Project.objects.values_list("pk", flat=True)), timezone.now(), random.Random(1)
    numbered = Project.objects.aggregate(last=Max("last_number"))["last"]
    for place in range(count):
        age = count - place
        is_open = age % 2 and age <= 2 * open_share * count
        original = live[age // 2 % len(live)] if is_open else chance.choice(ended)
        rare = f" {RARE}" if place % 1_500 == 1 else "" if place else f" {RAREST}"
        title = f"{chance.choice(VERBS)} the {chance.choice(THINGS)} of the{rare} {chance.choice(THINGS)} service"
        name = str(numbered + 1 + place)
        yield (first + place) * stride, original, chance.choice(projects), name, title, now - SPAN * age / count


def _copy(cursor, model, rows):
    own = {
        "Cycle": {"key": "c.name", "title": "c.title", "branch": "'cycle/' || c.name"},
        "Request": {"decided_with": "CASE WHEN t.decided_with > 0 THEN t.decided_with + c.later ELSE 0 END"},
        "Decision": {"event": "t.event + c.later"},
        "Task": {"key": "c.name || '-' || t.role"},
    }.get(model.__name__, {})
    if model is models.Request:
        own["key"] = "t.kind || ':' || (t.cycle_id + c.shift)"

    def value(field):
        column = f't."{field.column}"'
        if field.column in own:
            return own[field.column]
        if field.column == "search":
            return "lower(c.title) || ' cycle/' || c.name" + ("" if model is Cycle else f" || ' ' || {column}")
        if field.related_model is Project:
            return "c.project"
        if field.column == "on_target_id":
            return column
        if field.primary_key or field.related_model in OWNERS:
            return f"{column} + c.shift"
        return f"CASE WHEN {column} IS NOT NULL THEN c.at END" if isinstance(field, DateTimeField) else column

    fields, table = model._meta.concrete_fields, model._meta.db_table
    names = ", ".join(f'"{field.column}"' for field in fields)
    pairs = ", ".join(f"({pk}, {cycle})" for pk, cycle in rows) or "(0, 0)"
    # The copies are the outer loop, so that rows lie in the order of their age, as real ones do.
    cursor.execute(
        f"WITH owners (id, cycle) AS (VALUES {pairs}) INSERT INTO {table} ({names})"
        f" SELECT {', '.join(map(value, fields))} FROM copies c CROSS JOIN owners o CROSS JOIN {table} t"
        " WHERE o.cycle = c.original AND t.id = o.id"
        + (" ORDER BY c.shift" if connection.vendor == "postgresql" else "")
    )


def _history(cursor, copies, total):
    """Gives, for each copy, how much later its events are numbered than its original's."""
    head, told, starts = ChainHead.objects.get(), defaultdict(list), []
    for event in Event.objects.filter(cycle_id__in={copy[1] for copy in copies}):
        request = event.data.get("request")
        data = canonical(event.data | {"request": "#"} if request else event.data)
        said = f"{canonical(event.kind)},{canonical(event.actor)}", canonical(event.text)
        told[event.cycle_id].append((event.number, event.kind, event.actor, event.text, data, request, *said))
    move = (
        0,
        "target.moved",
        "cyclegate",
        "saw main move",
        "{}",
        None,
        '"target.moved","cyclegate"',
        '"saw main move"',
    )
    # An original's events keep their distances, so a gap between them is filled with a move of the target.
    for original, rows in told.items():
        by_number = {row[0]: row for row in rows}
        told[original] = [by_number.get(number, move) for number in range(rows[0][0], rows[-1][0] + 1)]
    spare = max(total - head.number - sum(len(told[copy[1]]) for copy in copies), 0)

    def chain():
        number, last = head.number, head.hash
        for place, (shift, original, project, _, _, at) in enumerate(copies):
            moves = spare * (place + 1) // len(copies) - spare * place // len(copies)
            stamp, stored = at.isoformat(timespec="microseconds"), _stored(at)
            starts.append(number + 1 - told[original][0][0])
            for real, kind, actor, text, data, request, who, words in (*told[original], *[move] * moves):
                number, previous, cycle = number + 1, last, original + shift if real else None
                data = data.replace('"#"', str(request + shift)) if request else data
                # What `Event.computed_hash` hashes, at a tenth of the cost. The audit checks that it is the same.
                line = f'["{previous}",{number},"{stamp}",{who},{project},{cycle or "null"},{words},{data}]'
                last = hashlib.sha256(line.encode()).hexdigest()
                yield number, stored, kind, actor, project, cycle, text, data, previous, last
        head.number, head.hash = number, last

    with _without_indexes(cursor, Event._meta.db_table):
        _insert(cursor, f"{Event._meta.db_table} ({EVENT_COLUMNS})", chain())
    head.save()
    return starts


def _stored(moment):
    return str(moment.astimezone(UTC).replace(tzinfo=None))


def _insert(cursor, table, rows):
    if connection.vendor == "postgresql":
        with cursor.cursor.copy(f"COPY {table} FROM STDIN") as sink:
            for row in rows:
                sink.write_row(row)
    else:
        blanks = ", ".join("?" * len(first := next(rows)))
        for some in ([first], rows):
            connection.connection.executemany(f"INSERT INTO {table} VALUES ({blanks})", some)


@contextmanager
def _without_indexes(cursor, table):
    """Building one afterwards is quicker than keeping it up."""
    if connection.vendor == "postgresql":
        listing = "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s AND indexdef NOT LIKE '%%UNIQUE%%'"
    else:
        listing = "SELECT name, sql FROM sqlite_master WHERE tbl_name = %s AND sql LIKE 'CREATE INDEX%%'"
    cursor.execute(listing, [table])
    indexes = cursor.fetchall()
    for name, _ in indexes:
        cursor.execute(f'DROP INDEX "{name}"')
    yield
    for _, statement in indexes:
        cursor.execute(statement)
