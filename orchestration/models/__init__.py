"""Tables and their constraints."""

from .copies import Pack
from .cycles import Cycle, Overlap, Revision, Submission
from .designs import Design, DesignPicture, DesignRound
from .history import ChainHead, Event
from .inbox import Closing, Letter, Mailbox, Message, Peer, Sighting
from .issues import IssueLink
from .ledger import Breaker, Dispatch, Mark, Task
from .members import Membership
from .notifications import Notice, Notification, Preferences, Webhook
from .operations import Publication, Replay
from .packages import (
    Delivery,
    Demand,
    DispatchGroup,
    RecordedDemand,
    RefusedEnvelope,
    TargetResult,
    TargetTask,
    TaskPackage,
    WindowLease,
)
from .people import Cached, Counter, Invitation
from .projects import ConnectCode, Project, Stray, Token
from .records import RangeCorrection, RecordedCycle, RecordIndex
from .requests import Approval, Asker, Decision, Plea, Request, Waiver
from .reviews import Finding, ItemVerdict, Review, Viewed
from .runner import Activity, AgentRun, Assignment, Runner, RunnerPolicy
from .runs import LogChunk, Run
from .screens import Picture, ScreenVerdict, Shot
from .system import Heartbeat, Tally
from .workflows import OpenRow, Workflow

__all__ = [
    "Activity",
    "AgentRun",
    "Approval",
    "Asker",
    "Assignment",
    "Breaker",
    "Cached",
    "ChainHead",
    "Closing",
    "ConnectCode",
    "Counter",
    "Cycle",
    "Decision",
    "Delivery",
    "Demand",
    "Design",
    "DesignPicture",
    "DesignRound",
    "Dispatch",
    "DispatchGroup",
    "Event",
    "Finding",
    "Heartbeat",
    "Invitation",
    "IssueLink",
    "ItemVerdict",
    "Letter",
    "LogChunk",
    "Mailbox",
    "Mark",
    "Membership",
    "Message",
    "Notice",
    "Notification",
    "OpenRow",
    "Overlap",
    "Pack",
    "Peer",
    "Picture",
    "Plea",
    "Preferences",
    "Project",
    "Publication",
    "RangeCorrection",
    "RecordIndex",
    "RecordedCycle",
    "RecordedDemand",
    "RefusedEnvelope",
    "Replay",
    "Request",
    "Review",
    "Revision",
    "Run",
    "Runner",
    "RunnerPolicy",
    "ScreenVerdict",
    "Shot",
    "Sighting",
    "Stray",
    "Submission",
    "Tally",
    "TargetResult",
    "TargetTask",
    "Task",
    "TaskPackage",
    "Token",
    "Viewed",
    "Waiver",
    "Webhook",
    "WindowLease",
    "Workflow",
]
