import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import orchestration.models.searchable


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Cached",
            fields=[
                ("cache_key", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("value", models.TextField()),
                ("expires", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="ChainHead",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveBigIntegerField(default=0)),
                ("hash", models.CharField(blank=True, max_length=64)),
                ("broken", models.TextField(blank=True)),
                ("audited", models.PositiveBigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Counter",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("count", models.IntegerField(default=0)),
                ("until", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("key", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("part", models.CharField(max_length=16)),
                ("host", models.TextField()),
                ("pid", models.PositiveIntegerField()),
                ("threads", models.PositiveIntegerField(default=0)),
                ("busy", models.PositiveIntegerField(default=0)),
                ("isolation", models.CharField(blank=True, max_length=8)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Mailbox",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("repository", models.TextField(blank=True)),
                ("sealed_credential", models.TextField(blank=True)),
                ("for_people", models.BooleanField(default=False)),
                ("token_name", models.CharField(blank=True, max_length=100)),
                ("sync_minutes", models.PositiveIntegerField(default=5)),
                ("stale_hours", models.PositiveIntegerField(default=24)),
                ("stale_told", models.BooleanField(default=False)),
                ("loop_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["project_id", "name"],
            },
        ),
        migrations.CreateModel(
            name="Picture",
            fields=[
                ("pixels", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("width", models.PositiveIntegerField()),
                ("height", models.PositiveIntegerField()),
                ("blank", models.BooleanField()),
                ("used_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Preferences",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="preferences",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("mail", models.BooleanField(default=True)),
                ("muted_topics", models.JSONField(default=list)),
                ("muted_projects", models.JSONField(default=list)),
                ("gap_minutes", models.PositiveSmallIntegerField(default=5)),
                ("remind_hours", models.PositiveSmallIntegerField(default=24)),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                ("quiet_from", models.TimeField(null=True)),
                ("quiet_until", models.TimeField(null=True)),
                ("quiet_weekends", models.BooleanField(default=False)),
                ("reminded_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(max_length=64, unique=True)),
                ("folder", models.CharField(max_length=100, unique=True)),
                ("repository", models.TextField()),
                ("target_branch", models.TextField()),
                ("sealed_credential", models.TextField(blank=True)),
                ("sealed_secrets", models.TextField(blank=True)),
                ("github", models.JSONField(default=dict)),
                ("sealed_github_token", models.TextField(blank=True)),
                ("github_paused_until", models.DateTimeField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("reading", "Reading"),
                            ("failed", "Failed"),
                            ("proposed", "Proposed"),
                            ("ready", "Ready"),
                        ],
                        default="reading",
                        max_length=16,
                    ),
                ),
                ("problem", models.TextField(blank=True)),
                ("conventions_data", models.JSONField(default=dict)),
                ("approval_rules", models.JSONField(default=dict)),
                ("target_tip", models.CharField(blank=True, max_length=64)),
                ("last_number", models.PositiveIntegerField(default=0)),
                ("declined_screens", models.BooleanField(default=False)),
                ("checks_at_once", models.PositiveIntegerField(null=True)),
                ("last_turn", models.PositiveBigIntegerField(default=0)),
                ("is_demo", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["slug"],
            },
        ),
        migrations.CreateModel(
            name="Replay",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("fingerprint", models.CharField(max_length=64)),
                ("attempt", models.CharField(max_length=32)),
                ("status", models.PositiveSmallIntegerField(null=True)),
                ("sealed_body", models.TextField(blank=True)),
                ("events", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Cycle",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=64)),
                ("title", models.TextField()),
                ("branch", models.TextField()),
                ("search", orchestration.models.searchable.Searchable()),
                ("opened_by", models.TextField()),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("opened_tip", models.CharField(max_length=64)),
                ("already_dirty", models.JSONField(default=dict)),
                ("alone", models.CharField(blank=True, max_length=8)),
                ("has_packages", models.BooleanField(default=False)),
                ("merge_problem", models.JSONField(null=True)),
                ("asked_rows", models.JSONField(default=dict)),
                ("log_due", models.BooleanField(default=False)),
                ("log_problem", models.TextField(blank=True)),
                ("has_uploads", models.BooleanField(default=False)),
                ("halt", models.CharField(blank=True, max_length=16)),
                ("halt_reason", models.TextField(blank=True)),
                ("land_asked_by", models.TextField(blank=True)),
                ("land_asked_at", models.DateTimeField(null=True)),
                ("land_problem", models.TextField(blank=True)),
                ("landing", models.CharField(blank=True, max_length=64)),
                ("landed", models.CharField(blank=True, max_length=64)),
                ("landed_from", models.CharField(blank=True, max_length=64)),
                ("landed_accepted", models.BooleanField(default=False)),
                ("landed_gate", models.JSONField(default=list)),
                ("stage", models.CharField(default="planning", max_length=16)),
                ("blocked", models.BooleanField(default=False)),
                ("failing", models.JSONField(default=dict)),
                ("at_desk", models.BooleanField(default=False)),
                ("next_actor", models.CharField(blank=True, max_length=16)),
                ("next_action", models.TextField(blank=True)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("parents", models.ManyToManyField(related_name="children", to="orchestration.cycle")),
                (
                    "whole",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="workstreams",
                        to="orchestration.cycle",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cycles",
                        to="orchestration.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("overruled_by", models.TextField(blank=True)),
                ("halted", models.TextField(blank=True)),
                ("stuck", models.TextField(blank=True)),
                ("budget_after", models.PositiveBigIntegerField(default=0)),
                (
                    "cycle",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="assignment", to="orchestration.cycle"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Demand",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("controller", models.TextField()),
                ("revision", models.PositiveIntegerField(default=0)),
                (
                    "cycle",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="demand", to="orchestration.cycle"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DispatchGroup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("policy", models.CharField(max_length=16)),
                ("route", models.CharField(max_length=16)),
                ("host", models.CharField(max_length=16)),
                ("state_revision", models.PositiveIntegerField()),
                (
                    "demand",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="groups", to="orchestration.demand"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("number", models.PositiveBigIntegerField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("kind", models.CharField(max_length=32)),
                ("actor", models.TextField()),
                ("project_id", models.PositiveBigIntegerField(null=True)),
                ("cycle_id", models.PositiveBigIntegerField(db_index=True, null=True)),
                ("text", models.TextField()),
                ("data", models.JSONField(default=dict)),
                ("previous", models.CharField(blank=True, max_length=64)),
                ("hash", models.CharField(max_length=64)),
            ],
            options={
                "ordering": ["number"],
                "indexes": [models.Index(fields=["project_id", "number"], name="events_of_a_project")],
            },
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("is_admin", models.BooleanField(default=False)),
                ("roles", models.JSONField(default=dict)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["email"],
            },
        ),
        migrations.CreateModel(
            name="IssueLink",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("api_url", models.TextField()),
                ("repository", models.TextField()),
                ("number", models.PositiveBigIntegerField()),
                ("url", models.TextField()),
                ("pinned", models.JSONField()),
                ("latest", models.JSONField()),
                ("comments", models.JSONField(default=list)),
                ("problem", models.TextField(blank=True)),
                ("due_at", models.DateTimeField(db_index=True)),
                (
                    "cycle",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="issue_link", to="orchestration.cycle"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("via", models.CharField(max_length=100)),
                ("key", models.TextField()),
                ("sender", models.TextField()),
                ("recipients", models.JSONField(default=list)),
                ("for_us", models.BooleanField(default=True)),
                ("subject", models.TextField()),
                ("body", models.TextField()),
                ("kind", models.CharField(blank=True, max_length=40)),
                ("thread", models.TextField(blank=True)),
                ("reply_to", models.TextField(blank=True)),
                ("wants_reply", models.BooleanField(default=False)),
                ("sent_at", models.DateTimeField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("copies", models.PositiveIntegerField(default=1)),
                ("copied_at", models.DateTimeField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("held", "Held"),
                            ("deferred", "Deferred"),
                            ("escalated", "Escalated"),
                            ("stuck", "Stuck"),
                            ("closed", "Closed"),
                            ("recorded", "Recorded"),
                        ],
                        max_length=16,
                    ),
                ),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
                ("note", models.TextField(blank=True)),
                ("held_by", models.TextField(blank=True)),
                ("drops", models.PositiveIntegerField(default=0)),
                ("until", models.DateTimeField(null=True)),
                ("until_sync", models.BooleanField(default=False)),
                (
                    "mailbox",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="messages", to="orchestration.mailbox"
                    ),
                ),
                (
                    "until_cycle",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="orchestration.cycle",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Letter",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("to", models.CharField(max_length=100)),
                ("form", models.CharField(blank=True, max_length=8)),
                ("key", models.TextField()),
                ("subject", models.TextField()),
                ("body", models.TextField()),
                ("thread", models.TextField(blank=True)),
                ("reply_to", models.TextField(blank=True)),
                ("by", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("ref", models.TextField(blank=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                (
                    "mailbox",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="letters", to="orchestration.mailbox"
                    ),
                ),
                (
                    "answers",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="letters",
                        to="orchestration.message",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("request.waiting", "Request"),
                            ("cycle.stuck", "Stuck"),
                            ("landing.stopped", "Not Landed"),
                            ("alert.raised", "Alert"),
                        ],
                        max_length=16,
                    ),
                ),
                ("key", models.CharField(max_length=80)),
                ("need", models.TextField(blank=True)),
                ("text", models.TextField(blank=True)),
                ("path", models.TextField(blank=True)),
                ("spread", models.BooleanField(default=False)),
                ("over", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cycle",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestration.cycle",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orchestration.project"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Overlap",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField()),
                (
                    "cycle",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orchestration.cycle"
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orchestration.cycle"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Peer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("repository", models.TextField(blank=True)),
                ("sealed_credential", models.TextField(blank=True)),
                ("form", models.CharField(max_length=8)),
                ("tips", models.JSONField(default=dict)),
                ("due_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("asked", models.BooleanField(default=True)),
                ("synced_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True)),
                (
                    "mailbox",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="peers", to="orchestration.mailbox"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Pack",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file", models.TextField()),
                ("commits", models.JSONField()),
                ("cut", models.JSONField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orchestration.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("roles", models.JSONField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="members", to="orchestration.project"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="mailbox",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="mailboxes", to="orchestration.project"
            ),
        ),
        migrations.CreateModel(
            name="DesignPicture",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "picture",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="designed", to="orchestration.picture"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="design_pictures",
                        to="orchestration.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Design",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("surface", models.CharField(max_length=100)),
                ("key", models.CharField(max_length=120)),
                ("progress", models.CharField(blank=True, max_length=16)),
                ("executed", models.JSONField(default=list)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="designs", to="orchestration.project"
                    ),
                ),
            ],
            options={
                "ordering": ["-changed_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="ConnectCode",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="connect_codes",
                        to="orchestration.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Breaker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=8)),
                ("name", models.TextField()),
                ("tries", models.JSONField(default=list)),
                ("tripped", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="breakers", to="orchestration.project"
                    ),
                ),
            ],
            options={
                "ordering": ["-kind", "name"],
            },
        ),
        migrations.CreateModel(
            name="Publication",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("branch", models.TextField(blank=True)),
                ("pull", models.PositiveIntegerField(null=True)),
                ("pull_url", models.TextField(blank=True)),
                ("sent", models.JSONField(default=dict)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                (
                    "cycle",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="publication",
                        to="orchestration.cycle",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RangeCorrection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("base", models.CharField(max_length=64)),
                ("head", models.CharField(max_length=64)),
                ("by", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="range_corrections",
                        to="orchestration.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RecordedCycle",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("number", models.PositiveIntegerField()),
                ("location", models.TextField()),
                ("branch", models.TextField(blank=True)),
                ("files", models.JSONField()),
                ("state", models.CharField(max_length=16)),
                ("title", models.TextField()),
                ("progress", models.CharField(max_length=32)),
                ("contract", models.JSONField(null=True)),
                ("verdict", models.CharField(max_length=32)),
                ("review_rounds", models.PositiveIntegerField()),
                ("finding_count", models.PositiveIntegerField()),
                ("unreadable", models.PositiveIntegerField()),
                ("words", models.TextField()),
                ("base", models.CharField(blank=True, max_length=64)),
                ("head", models.CharField(blank=True, max_length=64)),
                ("rule", models.CharField(blank=True, max_length=16)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="recorded_cycles",
                        to="orchestration.project",
                    ),
                ),
            ],
            options={
                "ordering": ["-number", "-key", "project_id"],
            },
        ),
        migrations.CreateModel(
            name="RecordedDemand",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("title", models.TextField()),
                ("state", models.TextField()),
                ("account", models.JSONField()),
                ("by", models.TextField()),
                ("read_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="recorded_demands",
                        to="orchestration.project",
                    ),
                ),
            ],
            options={
                "ordering": ["-read_at"],
            },
        ),
        migrations.CreateModel(
            name="RecordIndex",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(blank=True, max_length=64)),
                ("branches", models.CharField(blank=True, max_length=64)),
                ("step", models.TextField(blank=True)),
                ("done", models.PositiveIntegerField(default=0)),
                ("total", models.PositiveIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="record_index",
                        to="orchestration.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RefusedEnvelope",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                ("text", models.TextField()),
                ("reasons", models.JSONField()),
                ("by", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "demand",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="refused", to="orchestration.demand"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Request",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=16)),
                ("key", models.CharField(max_length=80)),
                ("subject", models.CharField(max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("decided", "Decided"), ("withdrawn", "Withdrawn")],
                        default="open",
                        max_length=16,
                    ),
                ),
                ("text", models.TextField()),
                ("options", models.JSONField(default=list)),
                ("axis", models.CharField(blank=True, max_length=40)),
                ("affects", models.TextField(blank=True)),
                ("pleas", models.JSONField(default=list)),
                ("strays", models.JSONField(default=list)),
                ("detail", models.JSONField(default=dict)),
                ("asked_by", models.TextField()),
                ("snoozed_until", models.DateTimeField(null=True)),
                ("search", orchestration.models.searchable.Searchable()),
                ("decided_with", models.PositiveBigIntegerField(default=0)),
                ("last_outcome", models.CharField(blank=True, max_length=16)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "assigned_to",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "cycle",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="requests",
                        to="orchestration.cycle",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="requests",
                        to="orchestration.project",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="message",
            name="until_request",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="orchestration.request"
            ),
        ),
        migrations.CreateModel(
            name="Closing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("verb", models.CharField(max_length=8)),
                ("rationale", models.TextField()),
                ("skill", models.TextField(blank=True)),
                ("next_step", models.TextField(blank=True)),
                ("reply", models.TextField(blank=True)),
                ("blocker", models.TextField(blank=True)),
                ("until", models.TextField(blank=True)),
                ("to", models.TextField(blank=True)),
                ("context", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
                ("ground", models.CharField(blank=True, max_length=16)),
                ("leak", models.BooleanField(default=False)),
                ("by", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="closings", to="orchestration.message"
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="closings",
                        to="orchestration.request",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("answer", models.TextField(blank=True)),
                ("detail", models.JSONField(default=dict)),
                ("note", models.TextField(blank=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "request",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="first_approval",
                        to="orchestration.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("digest", models.CharField(max_length=64)),
                ("content", models.JSONField()),
                ("plan_reasons", models.JSONField(default=list)),
                ("settled_rows", models.JSONField(default=dict)),
                ("from_conventions", models.BooleanField()),
                ("author", models.TextField()),
                ("boundary_by", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "approved_with",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestration.revision",
                    ),
                ),
                (
                    "cycle",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="revisions", to="orchestration.cycle"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="request",
            name="revision",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orchestration.revision"
            ),
        ),
        migrations.CreateModel(
            name="Dispatch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.CharField(max_length=16)),
                ("prompt", models.TextField()),
                ("only", models.TextField(blank=True)),
                ("model", models.TextField(blank=True)),
                ("channel", models.TextField(blank=True)),
                ("other_params", models.JSONField(default=dict)),
                ("by", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_try", models.BooleanField(default=False)),
                ("answered_by", models.TextField(blank=True)),
                ("failed", models.BooleanField(null=True)),
                ("ill_defined", models.BooleanField(default=False)),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="dispatches",
                        to="orchestration.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("approve", "Approve"),
                            ("reject", "Reject"),
                            ("revise", "Revise"),
                            ("revoke", "Revoke"),
                        ],
                        max_length=16,
                    ),
                ),
                ("option", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
                ("instead", models.TextField(blank=True)),
                ("detail", models.JSONField(default=dict)),
                ("by", models.TextField()),
                ("also_by", models.TextField(blank=True)),
                ("identity", models.CharField(blank=True, max_length=64)),
                ("event", models.PositiveBigIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="orchestration.request",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestration.revision",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="cycle",
            name="current_revision",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="orchestration.revision"
            ),
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("inspect", "Inspect"),
                            ("verify", "Verify"),
                            ("capture", "Capture"),
                            ("target", "Target"),
                            ("red", "Red"),
                        ],
                        max_length=16,
                    ),
                ),
                ("basis", models.JSONField(default=dict)),
                ("commit", models.CharField(max_length=64)),
                ("position", models.PositiveIntegerField(default=0)),
                ("check_data", models.JSONField(default=dict)),
                ("attempt", models.PositiveIntegerField(default=1)),
                ("failed_before", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("timed_out", "Timed Out"),
                            ("cancelled", "Cancelled"),
                            ("lost", "Lost"),
                            ("error", "Error"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                ("lease", models.CharField(blank=True, max_length=32)),
                ("lease_until", models.DateTimeField(db_index=True, null=True)),
                ("shared_services", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("exit_code", models.IntegerField(null=True)),
                ("failed_step", models.CharField(blank=True, max_length=16)),
                ("problem", models.TextField(blank=True)),
                ("isolation", models.CharField(blank=True, max_length=8)),
                ("toolchain", models.JSONField(default=list)),
                ("notes", models.JSONField(default=list)),
                ("tests", models.JSONField(null=True)),
                ("result", models.JSONField(null=True)),
                ("log_expired", models.BooleanField(default=False)),
                (
                    "cycle",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="orchestration.cycle",
                    ),
                ),
                (
                    "inspection",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="checks",
                        to="orchestration.run",
                    ),
                ),
                (
                    "on_target",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="compared",
                        to="orchestration.run",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="orchestration.project",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="orchestration.revision",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="request",
            name="inspection",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orchestration.run"
            ),
        ),
        migrations.CreateModel(
            name="LogChunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("file", models.TextField(blank=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="chunks", to="orchestration.run"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="cycle",
            name="inspection",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="orchestration.run"
            ),
        ),
        migrations.AddField(
            model_name="cycle",
            name="last_merge",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="orchestration.run"
            ),
        ),
        migrations.CreateModel(
            name="RunnerPolicy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("paused_by", models.TextField(blank=True)),
                ("budget_data", models.JSONField(default=dict)),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runner_policy",
                        to="orchestration.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("mark", models.CharField(max_length=64)),
                ("place", models.TextField()),
                ("key", models.CharField(blank=True, max_length=200)),
                ("problem", models.TextField(blank=True)),
                (
                    "message",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sightings",
                        to="orchestration.message",
                    ),
                ),
                (
                    "peer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sightings", to="orchestration.peer"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Stray",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("commit", models.CharField(max_length=64)),
                ("previous", models.CharField(max_length=64)),
                ("author", models.TextField()),
                ("subject", models.TextField()),
                ("files", models.JSONField()),
                ("on_cards", models.BooleanField(default=True)),
                ("acknowledged_by", models.TextField(blank=True)),
                ("foreign", models.BooleanField(default=False)),
                ("pushed", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="strays", to="orchestration.project"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("commit", models.CharField(db_index=True, max_length=64)),
                ("branch_tips", models.JSONField(default=list)),
                ("parts", models.JSONField(default=dict)),
                ("summary", models.TextField(blank=True)),
                ("claimed_exit", models.IntegerField(null=True)),
                ("report", models.TextField(blank=True)),
                ("report_faults", models.JSONField(null=True)),
                ("report_exits", models.JSONField(default=list)),
                ("left_uncommitted", models.JSONField(default=list)),
                ("score", models.JSONField(null=True)),
                ("by", models.TextField()),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "cycle",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="submissions",
                        to="orchestration.cycle",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="submission",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="runs",
                to="orchestration.submission",
            ),
        ),
        migrations.CreateModel(
            name="Plea",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("requirement", models.CharField(max_length=16)),
                ("paths", models.JSONField(default=dict)),
                ("checks", models.JSONField(default=list)),
                ("widen", models.JSONField(default=list)),
                ("reason", models.TextField()),
                ("by", models.TextField()),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="pleas", to="orchestration.submission"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="cycle",
            name="submission",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="orchestration.submission"
            ),
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("family", models.CharField(max_length=16)),
                ("labels", models.CharField(max_length=200)),
                ("bucket", models.CharField(max_length=8)),
                ("value", models.FloatField(default=0)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("family", "labels", "bucket"), name="one_tally_a_bucket")
                ],
            },
        ),
        migrations.CreateModel(
            name="TargetTask",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("window", models.TextField()),
                ("status", models.CharField(default="pending", max_length=16)),
                ("decision", models.CharField(blank=True, max_length=16)),
                ("reason", models.TextField(blank=True)),
                (
                    "cycle",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="target_tasks",
                        to="orchestration.cycle",
                    ),
                ),
                (
                    "demand",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tasks", to="orchestration.demand"
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="orchestration.dispatchgroup",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="TargetResult",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                ("content", models.JSONField()),
                ("revision", models.PositiveIntegerField()),
                ("history_reason", models.CharField(blank=True, max_length=32)),
                (
                    "group",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="orchestration.dispatchgroup",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="orchestration.submission",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="orchestration.targettask",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="dispatchgroup",
            name="members",
            field=models.ManyToManyField(related_name="groups", to="orchestration.targettask"),
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("version", models.CharField(blank=True, max_length=16)),
                ("packet", models.JSONField(null=True)),
                ("envelope", models.JSONField()),
                ("runs", models.JSONField(default=list)),
                (
                    "group",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="orchestration.dispatchgroup",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="orchestration.targettask",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("role", models.CharField(max_length=16)),
                ("status", models.CharField(max_length=20)),
                ("failure", models.CharField(blank=True, max_length=20)),
                ("note", models.TextField(blank=True)),
                ("retried", models.BooleanField(default=False)),
                ("seen", models.PositiveBigIntegerField(default=0)),
                ("search", orchestration.models.searchable.Searchable()),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cycle",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tasks", to="orchestration.cycle"
                    ),
                ),
                (
                    "dispatch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tasks", to="orchestration.dispatch"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestration.project",
                    ),
                ),
                (
                    "void_work",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="voided_with",
                        to="orchestration.submission",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Mark",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("status", models.CharField(max_length=20)),
                ("note", models.TextField(blank=True)),
                ("by", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "dispatch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestration.dispatch",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="marks", to="orchestration.task"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="TaskPackage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("content", models.JSONField()),
                (
                    "demand",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="packages", to="orchestration.demand"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="targettask",
            name="package",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="tasks", to="orchestration.taskpackage"
            ),
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("roles", models.JSONField()),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("for_one_job", models.BooleanField(default=False)),
                (
                    "cycle",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestration.cycle",
                    ),
                ),
                (
                    "made_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tokens", to="orchestration.project"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="submission",
            name="token",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="orchestration.token"
            ),
        ),
        migrations.CreateModel(
            name="Shot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("in_document", models.BooleanField(default=False)),
                ("changed", models.PositiveBigIntegerField(default=0)),
                ("first_change", models.JSONField(null=True)),
                ("problem", models.TextField(blank=True)),
                ("errors", models.JSONField(default=list)),
                ("uploaded_by", models.TextField(blank=True)),
                ("withdrawn", models.BooleanField(default=False)),
                (
                    "base",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="based",
                        to="orchestration.picture",
                    ),
                ),
                (
                    "cycle",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shots",
                        to="orchestration.cycle",
                    ),
                ),
                (
                    "highlight",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="highlighted",
                        to="orchestration.picture",
                    ),
                ),
                (
                    "picture",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="shown",
                        to="orchestration.picture",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="shots", to="orchestration.project"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shots",
                        to="orchestration.run",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestration.submission",
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="orchestration.token",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="ScreenVerdict",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("pixels", models.CharField(max_length=65)),
                ("criteria", models.CharField(max_length=64)),
                ("uploaded", models.BooleanField()),
                ("passed", models.BooleanField()),
                ("evidence", models.TextField(blank=True)),
                ("issues", models.JSONField(default=list)),
                ("by", models.TextField()),
                ("by_agent", models.BooleanField()),
                ("event", models.PositiveBigIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cycle",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="screen_verdicts",
                        to="orchestration.cycle",
                    ),
                ),
                (
                    "ticked_with",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestration.request",
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="orchestration.token",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Runner",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("agents", models.JSONField()),
                ("only", models.JSONField(default=list)),
                ("jobs", models.PositiveSmallIntegerField()),
                ("retry_seconds", models.PositiveIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[("up", "Up"), ("left", "Left"), ("lost", "Lost")],
                        db_index=True,
                        default="up",
                        max_length=8,
                    ),
                ),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("missed", models.PositiveIntegerField(default=0)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runners", to="orchestration.project"
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orchestration.token"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("identity", models.CharField(max_length=64)),
                ("commit", models.CharField(max_length=64)),
                ("judgement_data", models.JSONField()),
                ("note", models.TextField(blank=True)),
                ("by", models.TextField()),
                ("event", models.PositiveBigIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cycle",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="reviews", to="orchestration.cycle"
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orchestration.revision"
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="orchestration.token",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="request",
            name="token",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="orchestration.token"
            ),
        ),
        migrations.CreateModel(
            name="ItemVerdict",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("identity", models.CharField(max_length=64)),
                ("number", models.PositiveIntegerField()),
                ("passed", models.BooleanField()),
                ("reference", models.TextField()),
                ("by", models.TextField()),
                (
                    "cycle",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="item_verdicts",
                        to="orchestration.cycle",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orchestration.revision"
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="orchestration.token",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Asker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("times", models.PositiveIntegerField(default=1)),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="askers", to="orchestration.request"
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="orchestration.token",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="AgentRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("job", models.CharField(max_length=16)),
                ("agent", models.TextField()),
                ("folder", models.TextField(blank=True)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("stop", models.CharField(blank=True, max_length=16)),
                ("ending", models.CharField(blank=True, db_index=True, max_length=16)),
                ("note", models.TextField(blank=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("lines", models.PositiveBigIntegerField(default=0)),
                ("model", models.TextField(blank=True)),
                ("input_tokens", models.PositiveBigIntegerField(null=True)),
                ("cached_tokens", models.PositiveBigIntegerField(null=True)),
                ("output_tokens", models.PositiveBigIntegerField(null=True)),
                ("cost", models.FloatField(null=True)),
                (
                    "cycle",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="agent_runs",
                        to="orchestration.cycle",
                    ),
                ),
                (
                    "dispatch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestration.dispatch",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="orchestration.message",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="agent_runs",
                        to="orchestration.project",
                    ),
                ),
                (
                    "runner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="orchestration.runner"
                    ),
                ),
                (
                    "token",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="agent_run", to="orchestration.token"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Viewed",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("by", models.TextField()),
                ("path", models.TextField()),
                ("version", models.CharField(max_length=160)),
                (
                    "cycle",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="viewed", to="orchestration.cycle"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Waiver",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("requirement", models.CharField(max_length=16)),
                ("paths", models.JSONField(default=dict)),
                ("checks", models.JSONField(default=list)),
                ("identity", models.CharField(blank=True, max_length=64)),
                ("reason", models.TextField()),
                ("by", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cycle",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="waivers", to="orchestration.cycle"
                    ),
                ),
                (
                    "granted_with",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestration.request",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orchestration.revision"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "style",
                    models.CharField(choices=[("slack", "Slack-compatible"), ("signed", "Signed JSON")], max_length=8),
                ),
                ("name", models.CharField(max_length=100)),
                ("host", models.TextField()),
                ("sealed_url", models.TextField()),
                ("sealed_secret", models.TextField(blank=True)),
                ("gone", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orchestration.project",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField(default=uuid.uuid4)),
                ("address", models.EmailField(blank=True, max_length=254)),
                ("channel", models.CharField(max_length=260)),
                (
                    "purpose",
                    models.CharField(
                        choices=[("news", "News"), ("reminder", "Reminder"), ("test", "Test"), ("letter", "Letter")],
                        default="news",
                        max_length=8,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("queued", "Queued"), ("sent", "Sent"), ("kept", "Kept"), ("failed", "Failed")],
                        default="queued",
                        max_length=8,
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lease_until", models.DateTimeField(null=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                ("subject", models.TextField(blank=True)),
                ("text", models.TextField(blank=True)),
                ("sealed_letter", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(null=True)),
                ("notices", models.ManyToManyField(related_name="+", to="orchestration.notice")),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notifications",
                        to="orchestration.webhook",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="WindowLease",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("window", models.TextField()),
                ("key", models.CharField(max_length=32)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                (
                    "delivery",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="lease", to="orchestration.delivery"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orchestration.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Workflow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField()),
                ("text", models.TextField(blank=True)),
                ("unreadable", models.TextField(blank=True)),
                ("kept_data", models.JSONField(default=list)),
                ("sent_by", models.TextField(blank=True)),
                ("branch", models.TextField(blank=True)),
                ("blob", models.CharField(blank=True, max_length=64)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("title", models.TextField()),
                ("dialect", models.CharField(max_length=8)),
                ("phases", models.JSONField(default=list)),
                ("errors", models.PositiveIntegerField(default=0)),
                ("open_approvals", models.PositiveIntegerField(default=0)),
                ("open_owed", models.PositiveIntegerField(default=0)),
                ("words", models.TextField(blank=True)),
                (
                    "cycle",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="workflows",
                        to="orchestration.cycle",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="workflows",
                        to="orchestration.project",
                    ),
                ),
            ],
            options={
                "ordering": ["-changed_at", "path", "project_id"],
            },
        ),
        migrations.CreateModel(
            name="OpenRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("table", models.CharField(max_length=16)),
                ("line", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("detail", models.TextField(blank=True)),
                ("words", models.TextField()),
                (
                    "workflow",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="open_rows",
                        to="orchestration.workflow",
                    ),
                ),
            ],
            options={
                "ordering": ["-workflow__changed_at", "workflow_id", "line"],
            },
        ),
        migrations.CreateModel(
            name="Activity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveBigIntegerField()),
                ("kind", models.CharField(max_length=16)),
                ("text", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="activity",
                        to="orchestration.agentrun",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "constraints": [models.UniqueConstraint(fields=("run", "number"), name="one_line_a_number")],
            },
        ),
        migrations.CreateModel(
            name="DesignRound",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("region", models.TextField(blank=True)),
                ("basis", models.CharField(blank=True, max_length=64)),
                ("prompt", models.TextField()),
                ("refusal", models.TextField(blank=True)),
                ("candidates", models.JSONField()),
                ("by", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "design",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rounds", to="orchestration.design"
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "constraints": [models.UniqueConstraint(fields=("design", "number"), name="one_round_a_number")],
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[("draft", "Draft"), ("open", "Open"), ("fixed", "Fixed"), ("declined", "Declined")],
                        default="draft",
                        max_length=8,
                    ),
                ),
                ("path", models.TextField()),
                ("side", models.CharField(max_length=3)),
                ("line", models.PositiveIntegerField()),
                ("end_line", models.PositiveIntegerField()),
                ("blob", models.CharField(max_length=64)),
                ("tree", models.CharField(max_length=64)),
                ("severity", models.CharField(max_length=2)),
                ("uncertain", models.BooleanField(default=False)),
                ("text", models.TextField(blank=True)),
                ("by", models.TextField()),
                ("sent_with", models.PositiveBigIntegerField(null=True)),
                ("opened_with", models.PositiveBigIntegerField(default=0)),
                ("answer", models.TextField(blank=True)),
                ("answered_by", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cycle",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="findings", to="orchestration.cycle"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("cycle", "number"), name="one_finding_a_number")],
            },
        ),
        migrations.AddConstraint(
            model_name="peer",
            constraint=models.UniqueConstraint(fields=("mailbox", "name"), name="one_peer_a_name"),
        ),
        migrations.AddIndex(
            model_name="pack",
            index=models.Index(fields=["project", "id"], name="orchestrati_project_d84f90_idx"),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(condition=models.Q(("spread", False)), fields=["id"], name="notices_to_spread"),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(condition=models.Q(("over", False)), fields=["key"], name="notices_that_stand"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("project", "user"), name="one_membership"),
        ),
        migrations.AddConstraint(
            model_name="mailbox",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_mailbox_a_name"),
        ),
        migrations.AddConstraint(
            model_name="designpicture",
            constraint=models.UniqueConstraint(fields=("project", "picture"), name="one_design_picture"),
        ),
        migrations.AddConstraint(
            model_name="design",
            constraint=models.UniqueConstraint(fields=("project", "surface"), name="one_design_a_surface"),
        ),
        migrations.AddConstraint(
            model_name="rangecorrection",
            constraint=models.UniqueConstraint(fields=("project", "key"), name="one_correction_an_id"),
        ),
        migrations.AddConstraint(
            model_name="recordedcycle",
            constraint=models.UniqueConstraint(fields=("project", "key"), name="one_recorded_cycle_an_id"),
        ),
        migrations.AddConstraint(
            model_name="recordeddemand",
            constraint=models.UniqueConstraint(fields=("project", "key"), name="one_recorded_demand_a_key"),
        ),
        migrations.AddConstraint(
            model_name="refusedenvelope",
            constraint=models.UniqueConstraint(fields=("demand", "digest"), name="one_copy_a_refusal"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["state", "mailbox", "sent_at"], name="orchestrati_state_94b226_idx"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["mailbox", "fingerprint"], name="orchestrati_mailbox_2fb488_idx"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["mailbox", "key"], name="orchestrati_mailbox_1a643b_idx"),
        ),
        migrations.AddConstraint(
            model_name="closing",
            constraint=models.CheckConstraint(
                condition=models.Q(("rationale", ""), _negated=True), name="a_closing_has_a_rationale"
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("cycle", "number"), name="one_revision_a_number"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["outcome", "created_at"], name="orchestrati_outcome_f23524_idx"),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                condition=models.Q(("outcome", "revoke"), _negated=True), fields=("request",), name="one_answer"
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                condition=models.Q(("outcome", "revoke")), fields=("request",), name="one_revocation"
            ),
        ),
        migrations.AddIndex(
            model_name="logchunk",
            index=models.Index(condition=models.Q(("file", "")), fields=["run"], name="logs_in_the_database"),
        ),
        migrations.AddIndex(
            model_name="sighting",
            index=models.Index(fields=["peer", "key"], name="orchestrati_peer_id_9e4084_idx"),
        ),
        migrations.AddConstraint(
            model_name="sighting",
            constraint=models.UniqueConstraint(fields=("peer", "mark"), name="one_sighting_a_version"),
        ),
        migrations.AddIndex(
            model_name="stray",
            index=models.Index(condition=models.Q(("acknowledged_by", "")), fields=["project"], name="unacknowledged"),
        ),
        migrations.AddConstraint(
            model_name="stray",
            constraint=models.UniqueConstraint(fields=("project", "commit", "previous"), name="one_row_a_step"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["state", "project"], name="orchestrati_state_a83ccd_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["project", "kind", "commit"], name="orchestrati_project_e9ace9_idx"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(("state", "done"), ("exit_code", None), _connector="OR"),
                name="only_a_finished_run_has_an_exit_code",
            ),
        ),
        migrations.AddConstraint(
            model_name="plea",
            constraint=models.UniqueConstraint(fields=("submission", "requirement"), name="one_plea_a_requirement"),
        ),
        migrations.AddIndex(
            model_name="cycle",
            index=models.Index(fields=["-changed_at"], name="orchestrati_changed_293abd_idx"),
        ),
        migrations.AddIndex(
            model_name="cycle",
            index=orchestration.models.searchable.SearchIndex(
                fields=["stage", "-changed_at", "key", "search"], name="orchestrati_stage_bc57f2_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="cycle",
            index=orchestration.models.searchable.SearchIndex(
                fields=["project", "stage", "-changed_at", "key", "search"], name="orchestrati_project_adabdc_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="cycle",
            index=orchestration.models.searchable.TrigramIndex(fields=["search"], name="words_of_cycles"),
        ),
        migrations.AddIndex(
            model_name="cycle",
            index=models.Index(fields=["project", "branch"], name="orchestrati_project_5b6f49_idx"),
        ),
        migrations.AddIndex(
            model_name="cycle",
            index=models.Index(fields=["project", "landed"], name="orchestrati_project_fed28b_idx"),
        ),
        migrations.AddIndex(
            model_name="cycle",
            index=models.Index(
                condition=models.Q(("whole__isnull", False)), fields=["whole"], name="workstreams_of_a_cycle"
            ),
        ),
        migrations.AddIndex(
            model_name="cycle",
            index=models.Index(
                condition=models.Q(("land_asked_at__isnull", False)), fields=["project"], name="cycles_to_land"
            ),
        ),
        migrations.AddIndex(
            model_name="cycle",
            index=models.Index(condition=models.Q(("log_due", True)), fields=["id"], name="cycles_to_log"),
        ),
        migrations.AddConstraint(
            model_name="cycle",
            constraint=models.UniqueConstraint(fields=("key", "project"), name="one_cycle_an_id"),
        ),
        migrations.AddConstraint(
            model_name="targetresult",
            constraint=models.UniqueConstraint(
                condition=models.Q(("history_reason", "")), fields=("task",), name="one_current_result"
            ),
        ),
        migrations.AddConstraint(
            model_name="dispatchgroup",
            constraint=models.UniqueConstraint(fields=("demand", "key"), name="one_group_an_id"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(fields=("group", "task", "version"), name="one_delivery_a_round"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["-changed_at", "-id"], name="orchestrati_changed_93dbe1_idx"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=orchestration.models.searchable.SearchIndex(
                fields=["project", "status", "-changed_at", "-id", "search"], name="orchestrati_project_90565d_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=orchestration.models.searchable.TrigramIndex(fields=["search"], name="words_of_tasks"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(
                    (
                        "status__in",
                        ("dispatched", "succeeded", "failed-transport", "failed-protocol", "failed-definition"),
                    )
                ),
                fields=["project", "cycle"],
                name="open_tasks",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["project", "failure"], name="orchestrati_project_3d0ce2_idx"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(fields=("cycle", "key"), name="one_task_an_id"),
        ),
        migrations.AddConstraint(
            model_name="taskpackage",
            constraint=models.UniqueConstraint(fields=("demand", "key"), name="one_package_an_id"),
        ),
        migrations.AddConstraint(
            model_name="targettask",
            constraint=models.UniqueConstraint(fields=("demand", "key"), name="one_target_task_an_id"),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(fields=("cycle", "number"), name="one_submission_a_number"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=orchestration.models.searchable.SearchIndex(
                fields=["state", "-decided_with", "kind", "last_outcome", "cycle", "search"],
                name="orchestrati_state_f56bee_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=orchestration.models.searchable.SearchIndex(
                fields=["project", "state", "-decided_with", "kind", "last_outcome", "cycle", "search"],
                name="orchestrati_project_7a0398_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(condition=models.Q(("state", "open")), fields=["id"], name="the_queue"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=orchestration.models.searchable.TrigramIndex(fields=["search"], name="words_of_requests"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["cycle", "state"], name="orchestrati_cycle_i_13aceb_idx"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["project", "key"], name="orchestrati_project_688e1b_idx"),
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "open")), fields=("project", "key"), name="one_open_request"
            ),
        ),
        migrations.AddConstraint(
            model_name="waiver",
            constraint=models.CheckConstraint(
                condition=models.Q(("reason", ""), _negated=True), name="a_waiver_has_a_reason"
            ),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(fields=["state", "due_at"], name="orchestrati_state_3220d3_idx"),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(fields=["channel", "sent_at"], name="orchestrati_channel_e57939_idx"),
        ),
        migrations.AddConstraint(
            model_name="windowlease",
            constraint=models.UniqueConstraint(fields=("project", "window"), name="one_lease_a_window"),
        ),
        migrations.AddConstraint(
            model_name="workflow",
            constraint=models.UniqueConstraint(fields=("project", "path"), name="one_workflow_a_path"),
        ),
    ]
