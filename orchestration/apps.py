from importlib import import_module

from django.apps import AppConfig


class OrchestrationConfig(AppConfig):
    name = "orchestration"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        # Actions send tasks by name through Celery's default app, so every process that has Django needs ours.
        import_module("orchestration.site.celery")
