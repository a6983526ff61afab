"""What some tests need beyond Python and git. A newcomer sees what was skipped; CI may skip nothing."""

import os
import shutil

import pytest


def need(available, what):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return available


def chromium():
    return need(
        next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None), "Chromium"
    )


def postgres():
    return need(os.environ.get("TEST_POSTGRES_URL"), "PostgreSQL (TEST_POSTGRES_URL)")


def program(name):
    return need(shutil.which(name), name)
