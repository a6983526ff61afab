"""The MCP tools. To add one, write a function under `@tool(...)` (see `base`), and name its module here."""

from . import briefs, packages, permission, reading, reviews, work
from .base import TOOLS

__all__ = ["TOOLS", "briefs", "packages", "permission", "reading", "reviews", "work"]
