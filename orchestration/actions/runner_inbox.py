"""A runner works through an inbox: it holds one message at a time, and an agent says how to close it.

Callers hold the write lock.
"""

from orchestration.models import AgentRun, Message, Runner
from orchestration.queries import access
from orchestration.queries.inbox import State
from orchestration.rules import failures
from orchestration.rules.roles import Actor
from orchestration.rules.runner import ENDINGS, Offer

from . import inbox, mail


def choose_agent(runner: Runner) -> Offer | None:
    """The breaker keeps a provider's outage from using up every message's tries."""
    ended = runner.runs.filter(job="inbox", ending__in=[name for name, ending in ENDINGS.items() if ending.counts])
    for offer in runner.offers("inbox"):
        newest = ended.filter(agent=offer.name).order_by("-id").values_list("ending", flat=True)
        if not failures.breaker_is_open([ending != "delivered" for ending in newest[: failures.FAILURES_THAT_TRIP]]):
            return offer
    text = (
        f"Each inbox agent on {runner.name} failed twice in a row, so none is started until that runner starts again."
    )
    mail.alert(
        runner.project, f"inbox agents:{runner.pk}", "look at the inbox's agent", text, runner.get_absolute_url()
    )
    return None


def take_message(actor: Actor, runner: Runner) -> Message | None:
    busy = AgentRun.objects.filter(project=runner.project_id, job="inbox", ending="").exclude(message=None)
    due = (
        access.messages(actor)
        .filter(state__in=(State.WAITING, State.HELD))
        .exclude(mailbox__in=busy.values("message__mailbox"))
    )
    for mailbox in access.mailboxes(actor).filter(pk__in=due.values("mailbox")):
        if message := inbox.hand_out(actor, mailbox):
            return message
    return None
