import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orchestration", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="RecordIndex",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(blank=True, max_length=64)),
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
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "key"), name="one_correction_an_id")],
            },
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
                "constraints": [models.UniqueConstraint(fields=("project", "key"), name="one_recorded_cycle_an_id")],
            },
        ),
    ]
