"""The MCP tools. To add one, write a function under `@tool(...)` (see `base`), and name its module here."""

from . import briefs, inbox, packages, permission, reading, reviews, screens, work, workflows
from .base import TOOLS

__all__ = ["TOOLS", "briefs", "inbox", "packages", "permission", "reading", "reviews", "screens", "work", "workflows"]
