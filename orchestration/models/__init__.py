"""Tables and their constraints."""

from .copies import Pack
from .cycles import Cycle, Overlap, Revision, Submission
from .history import ChainHead, Event
from .issues import IssueLink
from .ledger import Dispatch, Mark, Task
from .members import Membership
from .notifications import Notice, Notification, Preferences, Webhook
from .operations import Heartbeat, Publication, Replay
from .projects import Project, Stray, Token
from .records import RangeCorrection, RecordedCycle, RecordIndex
from .requests import Approval, Asker, Decision, Plea, Request, Waiver
from .reviews import Finding, ItemVerdict, Review, Viewed
from .runs import LogChunk, Run

__all__ = [
    "Approval",
    "Asker",
    "ChainHead",
    "Cycle",
    "Decision",
    "Dispatch",
    "Event",
    "Finding",
    "Heartbeat",
    "IssueLink",
    "ItemVerdict",
    "LogChunk",
    "Mark",
    "Membership",
    "Notice",
    "Notification",
    "Overlap",
    "Pack",
    "Plea",
    "Preferences",
    "Project",
    "Publication",
    "RangeCorrection",
    "RecordIndex",
    "RecordedCycle",
    "Replay",
    "Request",
    "Review",
    "Revision",
    "Run",
    "Stray",
    "Submission",
    "Task",
    "Token",
    "Viewed",
    "Waiver",
    "Webhook",
]
