"""The command line. It speaks REST, and imports only what a command needs, to start quickly."""
