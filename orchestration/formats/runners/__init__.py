"""What the known test runners print, read as it streams by."""
