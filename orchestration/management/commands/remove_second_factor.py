from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from orchestration.actions import people
from orchestration.rules.errors import Problem


class Command(BaseCommand):
    help = "For someone who has lost both their device and their recovery codes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        try:
            people.remove_second_factor(username)
        except Problem as problem:
            raise CommandError(problem.message) from None
        self.stdout.write(f"{username} can sign in without a second factor.")
