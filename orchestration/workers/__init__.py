"""Celery tasks, and the slow work behind them."""
