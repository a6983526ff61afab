from typing import Any

from django.core.management.base import BaseCommand

from orchestration.api.routes import description


class Command(BaseCommand):
    help = "Print the description of the REST API that the CLI reads."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(description())
