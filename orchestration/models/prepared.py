"""Queries that are built once and run often. Building one takes Django ten times as long as the database needs for it.

A `prepared` function gives a queryset. It is called with stand-ins for its numbers, texts and times, and later calls
put the real values in their places. So it may ask whether an argument is empty, and otherwise only pass it on to an
exact lookup, `in` or a comparison. Arguments may be lists of such values, or a `Q` of them.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import Any, Generic, ParamSpec, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Func, IntegerField, Model, Q, QuerySet, Value, query

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")
Form = Callable[[QuerySet[Any]], QuerySet[Any]]

MOST_VALUES = 100  # Each length of a list has a statement of its own, so longer ones are built the usual way.
LARGEST = 2**63 - 1
LONG_AGO = datetime(1971, 1, 1, tzinfo=UTC)


class prepared(Generic[Arguments, Row]):
    def __init__(self, build: Callable[Arguments, QuerySet[Any, Row]]):
        self.queryset = build

    def __call__(self, *args: Arguments.args, **named: Arguments.kwargs) -> list[Row]:
        return self._rows(_all, args, named)

    def first(self, *args: Arguments.args, **named: Arguments.kwargs) -> Row | None:
        return next(iter(self._rows(_first, args, named)), None)

    def get(self, *args: Arguments.args, **named: Arguments.kwargs) -> Row:
        """For a query by primary key."""
        if rows := self(*args, **named):
            return rows[0]
        raise self.queryset(*args, **named).model.DoesNotExist

    def exists(self, *args: Arguments.args, **named: Arguments.kwargs) -> bool:
        return bool(self._rows(_any, args, named))

    def count(self, *args: Arguments.args, **named: Arguments.kwargs) -> int:
        return sum(self._rows(_count, args, named))

    def _rows(self, form: Form, args: Any, named: Any) -> list[Any]:
        values: list[Any] = []
        stand_ins = _replaced(args, values), tuple((name, _replaced(value, values)) for name, value in named.items())
        if len(values) > MOST_VALUES or any(type(value) is int and abs(value) > LARGEST for value in values):
            return list(form(self.queryset(*args, **named)))
        database = connections[DEFAULT_DB_ALIAS]
        statement = _statement(self, form, *stand_ins, tuple(map(type, values)), database.vendor)
        return statement.run(database, values) if statement else []


def _all(rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows


def _first(rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows[:1]


def _any(rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows.order_by().values_list(Value(1))[:1]


def _count(rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows.order_by().values_list(Func(template="COUNT(*)", output_field=IntegerField()), flat=True)


def _stand_in(kind: type, place: int) -> Any:
    if issubclass(kind, datetime):
        return LONG_AGO + timedelta(seconds=place)
    return f"stand-in {place}" if issubclass(kind, str) else 1_987_654_000 + place


def _replaced(given: Any, values: list[Any]) -> Any:
    """The same with stand-ins, and hashable. The values that they stand for are added to `values`."""
    if isinstance(given, list | tuple):
        return tuple([_replaced(each, values) for each in given])
    if isinstance(given, Q):
        children = [
            _replaced(child, values) if isinstance(child, Q) else (child[0], _replaced(child[1], values))  # type: ignore[index]
            for child in given.children
        ]
        return Q.create(children, given.connector, given.negated)
    if not given or given is True:
        return given
    if not isinstance(given, int | str | datetime):
        raise TypeError(f"A prepared query cannot take a {type(given).__name__}.")
    values.append(given)
    return _stand_in(type(given), len(values))


def _adapted(database: Any, values: Iterable[Any]) -> list[Any]:
    return [database.ops.adapt_datetimefield_value(v) if isinstance(v, datetime) else v for v in values]


@lru_cache(maxsize=512)
def _statement(
    of: prepared[..., Any], form: Form, args: Any, named: Any, kinds: tuple[type, ...], vendor: str
) -> "_Statement | None":
    """None if no row can match."""
    stand_ins = [_stand_in(kind, place) for place, kind in enumerate(kinds, 1)]
    try:
        one, again = (_Statement(form(of.queryset(*args, **dict(named))), stand_ins) for _ in range(2))
    except EmptyResultSet:
        return None
    # A value that was changed on its way, or one such as the present time, would give wrong rows in later calls.
    if len(set(one.places.values())) < len(stand_ins) or repr(one.params) != repr(again.params):
        raise TypeError(f"{of.queryset.__name__} must pass on each argument unchanged, and use no other variable.")
    return one


class _Statement:
    def __init__(self, rows: Any, stand_ins: list[Any]):
        database = connections[DEFAULT_DB_ALIAS]
        self.compiler = compiler = rows.query.get_compiler(connection=database)
        self.sql, self.params = compiler.as_sql()
        sought = _adapted(database, stand_ins)
        self.places = {at: sought.index(param) for at, param in enumerate(self.params) if param in sought}
        self.converters = compiler.get_converters([column for column, *_ in compiler.select])
        builders: dict[Any, Callable[[Any], Any]] = {
            query.ModelIterable: self._instance,
            query.ValuesListIterable: tuple,
            query.FlatValuesListIterable: lambda row: row[0],
        }
        self.build = builders[rows._iterable_class]
        if rows._iterable_class is query.ModelIterable:
            own = compiler.klass_info["select_fields"]
            self.model, self.own = rows.model, slice(own[0], own[-1] + 1)
            self.names = [column.target.attname for column, *_ in compiler.select[self.own]]
            self.related = query.get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[attr-defined]

    def run(self, database: Any, values: list[Any]) -> list[Any]:
        params, given = list(self.params), _adapted(database, values)
        for at, place in self.places.items():
            params[at] = given[place]
        with database.cursor() as cursor:
            cursor.execute(self.sql, params)
            rows = cursor.fetchall()
        return list(map(self.build, self.compiler.apply_converters(rows, self.converters)))

    def _instance(self, row: Sequence[Any]) -> Model:
        made: Model = self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[self.own])
        for related in self.related:
            related.populate(row, made)
        for name, at in self.compiler.annotation_col_map.items():
            setattr(made, name, row[at])
        return made


def insert(rows: Sequence[Model]) -> None:
    """As `bulk_create` for rows of one model, except that they are not told their ids."""
    database = connections[DEFAULT_DB_ALIAS]
    for model in {type(row) for row in rows}:
        fields, names, table = _columns(model)
        with database.cursor() as cursor:
            statement = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join(['%s'] * len(names))})"
            cursor.executemany(statement, [_stored(row, fields, database) for row in rows])


def update(row: Model) -> None:
    """As `save` for a row that is stored already."""
    database = connections[DEFAULT_DB_ALIAS]
    fields, names, table = _columns(type(row))
    with database.cursor() as cursor:
        statement = f"UPDATE {table} SET {' = %s, '.join(names)} = %s WHERE id = %s"
        cursor.execute(statement, [*_stored(row, fields, database), row.pk])


@cache
def _columns(model: type[Model]) -> tuple[list[Any], list[str], str]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    return fields, [f'"{field.column}"' for field in fields], model._meta.db_table


def _stored(row: Model, fields: list[Any], database: Any) -> list[Any]:
    return [field.get_db_prep_save(field.pre_save(row, row._state.adding), database) for field in fields]
