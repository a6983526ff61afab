"""The only writers. Each checks the role, changes rows and appends the event in one short transaction."""
