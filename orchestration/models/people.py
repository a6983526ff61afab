"""What it takes to let people in, and to slow down those who should not be."""

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone


class Invitation(models.Model):
    """The only way to an account after the first. Only the hash of its link is kept."""

    email = models.EmailField(unique=True)
    is_admin = models.BooleanField(default=False)
    roles = models.JSONField(default=dict)  # by project id
    digest = models.CharField(max_length=64, unique=True)
    by = models.ForeignKey(User, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["email"]

    @classmethod
    def live(cls) -> models.QuerySet["Invitation"]:
        return cls.objects.filter(expires_at__gt=timezone.now())


class Counter(models.Model):
    """How often something was tried in a span of time, by all web processes together."""

    key = models.CharField(max_length=64, primary_key=True)
    count = models.IntegerField(default=0)
    until = models.DateTimeField()


class Cached(models.Model):
    """The table of Django's database cache, where allauth notes used one-time codes for every web process to see."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)
