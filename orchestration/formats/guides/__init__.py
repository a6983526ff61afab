"""The standing guide for each role."""

from pathlib import Path


def guide_text(name: str) -> str:
    return Path(__file__).with_name(f"{name}.md").read_text(encoding="utf-8")
