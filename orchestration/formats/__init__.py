"""Pure readers and writers. No Django."""
