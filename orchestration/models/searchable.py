from typing import Any

from django.db import models

from orchestration.formats.text import search_words


class Searchable(models.TextField):
    """The row's `words()`, with and without their accents. Match it with `contains` and a folded query."""

    def pre_save(self, model_instance: Any, add: bool) -> str:
        return search_words("\n".join(model_instance.words()))


class SearchIndex(models.Index):
    """Its last field is a `Searchable`, so that SQLite searches without reading a row.

    On PostgreSQL that field is left out, since an entry there can hold only 2,700 bytes.
    """

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **kwargs: Any) -> Any:
        fields = self.fields if schema_editor.connection.vendor == "sqlite" else self.fields[:-1]
        return models.Index(fields=fields, name=self.name).create_sql(model, schema_editor, using, **kwargs)


class TrigramIndex(models.Index):
    """How PostgreSQL finds a rare word in a `Searchable`. SQLite has `SearchIndex` for that."""

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **kwargs: Any) -> Any:
        if schema_editor.connection.vendor != "postgresql":
            return "SELECT 1"
        index = f"CREATE INDEX {self.name} ON {model._meta.db_table} USING gin ({self.fields[0]} gin_trgm_ops)"
        return f"CREATE EXTENSION IF NOT EXISTS pg_trgm; {index}"

    def remove_sql(self, model: Any, schema_editor: Any, **kwargs: Any) -> Any:
        return f"DROP INDEX IF EXISTS {self.name}"
