from django.contrib.auth.models import User
from django.db import models

from .projects import Project


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    roles = models.JSONField()  # among rules.approvals.MEMBER_ROLES

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership")]
