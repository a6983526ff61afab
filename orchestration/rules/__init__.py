"""Pure decisions. No Django, no clock, no git."""
