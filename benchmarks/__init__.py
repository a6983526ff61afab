"""Timings against a real server. `make bench` runs them; docs/performance.md has the method."""
