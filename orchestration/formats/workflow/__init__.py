"""Workflow records: the append-only Markdown files under `.workflows/`."""
