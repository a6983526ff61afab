"""What can become of a dispatched task: its statuses, the three classes of failure, and what each calls for."""

from collections.abc import Sequence

DISPATCHED, SUCCEEDED, VERIFIED, COMPLETED, VOIDED = "dispatched", "succeeded", "verified", "completed", "voided"
TRANSPORT, PROTOCOL, DEFINITION = "failed-transport", "failed-protocol", "failed-definition"
STATUSES = (DISPATCHED, SUCCEEDED, TRANSPORT, PROTOCOL, DEFINITION, VERIFIED, COMPLETED, VOIDED)
CLOSED = (VERIFIED, COMPLETED, VOIDED)
OPEN = tuple(status for status in STATUSES if status not in CLOSED)

ACTIONS = {
    TRANSPORT: "Wait for the host to retry, or send it again. After two failures in a row, switch model or channel.",
    PROTOCOL: "Dispatch it once more, narrower. A second protocol failure counts as a definition failure.",
    DEFINITION: "Never send it again as it is. It is void, with all work that rests on it: write a new dispatch.",
}
# Besides these, anything may be voided.
FOLLOWERS = {
    DISPATCHED: (SUCCEEDED, TRANSPORT, PROTOCOL, DEFINITION),
    SUCCEEDED: (VERIFIED, PROTOCOL),
    VERIFIED: (COMPLETED,),
    TRANSPORT: (DISPATCHED, SUCCEEDED),
    PROTOCOL: (DISPATCHED, DEFINITION),
}
FAILURES_THAT_TRIP = 2


def may_follow(old: str, new: str, *, retried: bool) -> bool:
    """`retried` says that the task has had its one re-dispatch after a protocol failure."""
    if retried and (old, new) == (PROTOCOL, DISPATCHED):
        return False
    return new == VOIDED or new in FOLLOWERS.get(old, ())


def route(old: str, new: str, *, retried: bool) -> list[str] | None:
    """The fewest regular steps from one status to another, or None if it takes a new task to get there."""
    paths = [[old]]
    for path in paths:
        if path[-1] == new:
            return path[1:]
        paths += [
            [*path, step] for step in STATUSES if step not in path and may_follow(path[-1], step, retried=retried)
        ]
    return None


def classify(failure: str, *, narrowed: bool) -> str:
    """A protocol failure of what was already narrowed shows that the task itself is wrong."""
    return DEFINITION if failure == PROTOCOL and narrowed else failure


def breaker_is_open(failed: Sequence[bool]) -> bool:
    """`failed` holds the outcomes of the tries on one model or channel, newest first."""
    return len(failed) >= FAILURES_THAT_TRIP and all(failed[:FAILURES_THAT_TRIP])


def is_substituted(requested: str, answered: str) -> bool:
    """Only the very same name will do, so a dated alias is another model."""
    return bool(requested and answered) and requested != answered
