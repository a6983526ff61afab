"""Readers for the records under `.cdd/`. They are free-form, so a reader says "unknown" sooner than guess."""
