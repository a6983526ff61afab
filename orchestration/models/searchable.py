from typing import Any

from django.db import models

from orchestration.formats.text import folded


class Searchable(models.TextField):
    """The row's `words()`, folded whenever it is written. Match it with `contains` and a folded query."""

    def pre_save(self, model_instance: Any, add: bool) -> str:
        return folded("\n".join(model_instance.words()))


class SearchIndex(models.Index):
    """Its last field is a `Searchable`, so that SQLite searches without reading a row.

    On PostgreSQL that field is left out, since an entry there can hold only 2,700 bytes.
    """

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **kwargs: Any) -> Any:
        fields = self.fields if schema_editor.connection.vendor == "sqlite" else self.fields[:-1]
        return models.Index(fields=fields, name=self.name).create_sql(model, schema_editor, using, **kwargs)
