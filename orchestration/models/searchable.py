from typing import Any

from django.db import models

from orchestration.formats.text import folded


class Searchable(models.TextField):
    """The row's `words()`, folded whenever it is written. Match it with `contains` and a folded query."""

    def pre_save(self, model_instance: Any, add: bool) -> str:
        return folded("\n".join(model_instance.words()))
