import json
import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from orchestration.actions import audit
from orchestration.queries import history


class Command(BaseCommand):
    help = "Check that the event history is whole and unaltered."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        broken, head = audit.check_all(), history.head()
        text = f"The history is whole: {head.number:,} events, ending in {head.hash or 'nothing'}."
        if broken:
            text = f"The history is broken: {broken}. Every cycle is blocked until the data is restored from a backup."
        result = {"ok": not broken, "problem": broken or None, "events": head.number, "head": head.hash}
        self.stdout.write(json.dumps(result) if options["json"] else text)
        sys.exit(1 if broken else 0)
