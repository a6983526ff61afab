"""The MCP tools. To add one, write a function under `@tool(...)` (see `base`), and name its module here."""

from . import briefs, demands, inbox, packages, permission, reading, reviews, screens, search, work, workflows
from .base import TOOLS

__all__ = [
    "TOOLS",
    "briefs",
    "demands",
    "inbox",
    "packages",
    "permission",
    "reading",
    "reviews",
    "screens",
    "search",
    "work",
    "workflows",
]
