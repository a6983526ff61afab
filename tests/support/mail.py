"""A mail server on loopback for the in-process product, and a clock that a test can move."""

import re
from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from .servers import Mailbox


@pytest.fixture
def smtp(settings):
    """It is down until `running`."""
    mailbox = Mailbox()
    settings.SENDS_MAIL, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mailbox.port
    return mailbox


@pytest.fixture
def mails(smtp):
    with smtp.running():
        yield smtp.received


@pytest.fixture
def later(worker, monkeypatch):
    """Moves the server's clock on, and lets the scheduler make its rounds."""

    class Clock(datetime):
        ahead = timedelta()

        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + cls.ahead

    def later(**span):
        Clock.ahead += timedelta(**span)
        worker.messages.append(("remind", []))
        worker.sweep()

    monkeypatch.setattr(timezone, "datetime", Clock)
    return later


def plain(mail):
    return mail[1].get_body(["plain"]).get_content().replace("\r\n", "\n")


def html(mail):
    return mail[1].get_body(["html"]).get_content()


def paths(text):
    return re.findall(r"http://127\.0\.0\.1:\d+(/[^\s\"<>]*)", text)
