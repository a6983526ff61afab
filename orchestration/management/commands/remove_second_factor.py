from typing import Any

from allauth.mfa.models import Authenticator
from django.core.management.base import BaseCommand, CommandError, CommandParser

from orchestration.actions.base import record, writing
from orchestration.rules.roles import CYCLEGATE


class Command(BaseCommand):
    help = "For someone who has lost both their device and their recovery codes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        with writing():
            if not Authenticator.objects.filter(user__username=username).delete()[0]:
                raise CommandError(f"No account called {username!r} has a second factor. Check the name.")
            record(CYCLEGATE, "account.changed", f"removed the second factor of {username}, on a shell command")
        self.stdout.write(f"{username} can sign in without a second factor.")
