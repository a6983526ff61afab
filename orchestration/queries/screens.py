"""A cycle's contact sheet: every screen of its present submission, with the verdict that stands on each."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q

from orchestration.models import Cycle, Picture, Run, ScreenVerdict, Shot
from orchestration.rules.chain import digest
from orchestration.rules.facts import Answer, RunFacts, ScreenFacts, ShotFacts
from orchestration.rules.requirement import VISUAL_JUDGE
from orchestration.rules.screens import Screens
from orchestration.rules.sheet import FAULTS, PENDING, state_of
from orchestration.rules.words import short

from .judgements import has_agent, writers_of
from .workstreams import parts_of


@dataclass
class Entry:
    page: int  # its number, which a verdict names
    shot: Shot
    criteria: str  # its own, beside those for all screens
    verdict: ScreenVerdict | None
    repeats: str = ""

    @cached_property
    def facts(self) -> ShotFacts:
        shot, given = self.shot, self.verdict
        return ShotFacts(
            shot.name,
            shot.picture_id or "",
            shot.base_id or "",
            uploaded=shot.run_id is None,
            in_document=shot.in_document,
            blank=bool(shot.picture and shot.picture.blank),
            problem=shot.problem,
            repeats=self.repeats,
            verdict=Answer("pass" if given.passed else "fail", given.by, "; ".join(given.notes)) if given else None,
        )

    @cached_property
    def state(self) -> str:
        return state_of(self.facts)

    @property
    def pending(self) -> bool:
        return self.state in PENDING

    @property
    def source(self) -> str:
        return "uploaded" if self.facts.uploaded else "captured"

    @property
    def thumbnails(self) -> list[str]:
        shown = (self.shot.picture_id or self.shot.base_id, self.shot.highlight_id)
        return [f"{Picture(pixels).get_absolute_url()}?thumbnail=1" for pixels in shown if pixels]

    @property
    def new_errors(self) -> int:
        return sum(error["new"] for error in self.shot.errors)

    @property
    def fault(self) -> str:
        """Why no verdict can pass it."""
        blank = "It is blank." * self.facts.blank
        repeats = self.repeats and f"It has the same pixels as {self.repeats}."
        return (self.shot.problem or blank or repeats) if self.state in FAULTS else ""


def capture_of(cycle: Cycle) -> Run | None:
    return cycle.inspection.checks.filter(kind=Run.Kind.CAPTURE).order_by("id").last() if cycle.inspection else None


class Sheet:
    """The database alone, in a number of queries that does not grow with the screens."""

    def __init__(self, cycle: Cycle, parts: list[Cycle] | None = None):
        self.cycle, self.parts = cycle, parts_of(cycle) if parts is None else parts
        self.change = cycle.inspection.change if cycle.inspection else None
        self.asked = bool(self.change and self.change.needs_screens)
        self.has_uploads = any(member.has_uploads for member in (cycle, *self.parts))

    @classmethod
    def as_shown(cls, cycle: Cycle, subject: str) -> "Sheet":
        """While a move of the target has the screens taken again, the last ones can still be judged."""
        now = cls(cycle)
        if now.subject or not subject:
            return now
        taken = cycle.runs.filter(kind=Run.Kind.CAPTURE, state=Run.State.DONE, submission=cycle.submission)
        before = cls(cycle, now.parts)
        before.change, before.run = cycle.change, taken.order_by("id").last()
        before.asked = bool(before.change and before.change.needs_screens)
        return before if before.subject == subject else now

    @cached_property
    def screens(self) -> Screens:
        return self.cycle.brief.all_screens()

    @cached_property
    def run(self) -> Run | None:
        return capture_of(self.cycle) if self.asked else None

    def facts(self, run: RunFacts | None) -> ScreenFacts | None:
        """None when the change needs no pictures, and nobody offered one."""
        if not self.change or not (self.asked or self.entries):
            return None
        return ScreenFacts(
            ui_paths=self.change.ui_paths,
            taken=self.asked and self.screens.taken,
            confirmed=bool(self.screens.pages or self.cycle.brief.project_screens.taken),
            run=run,
            shots=[entry.facts for entry in self.entries],
            has_judge=bool(self.pending) and has_agent(self.cycle, VISUAL_JUDGE, (v.token_id for v in self._verdicts)),
        )

    @cached_property
    def entries(self) -> list[Entry]:
        if not self.cycle.submission_id or not (self.asked or self.has_uploads):
            return []
        done = self.run is not None and self.run.state == Run.State.DONE
        shots = [*(Shot.objects.filter(run=self.run).select_related("picture") if done else ()), *self.uploads]
        own = {view.name: view.page.criteria for view in self.screens.views()}
        entries = [
            Entry(page, shot, own.get(shot.name, ""), self.verdict_on(shot, own.get(shot.name, "")))
            for page, shot in enumerate([*shots, *self._not_uploaded()], 1)
        ]
        if self.uploads:
            self._find_repeats(entries)
        return entries

    @property
    def pending(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.pending]

    @cached_property
    def subject(self) -> str:
        """Names the pictures and the criteria that were on show. Empty while there is nothing to judge."""
        shown = [(entry.shot.name, entry.shot.judged, entry.criteria) for entry in self.entries]
        taking = self.change is None or (self.run is not None and self.run.active)
        return digest([self.cycle.pk, self.screens.criteria, shown])[:12] if shown and not taking else ""

    def criteria_digest(self, own: str) -> str:
        return digest([self.screens.criteria, own])

    @cached_property
    def same_change(self) -> set[int]:
        """The submissions whose uploads count: of this commit, or of one that it is a clean rebase of."""
        return self._alike_in("identity")

    def _alike_in(self, field: str) -> set[int]:
        found = set()
        for member in (self.cycle, *self.parts):
            alike = Q(commit=member.head)
            if value := getattr(member.change, field, ""):
                alike |= Q(runs__kind=Run.Kind.INSPECT, **{f"runs__result__{field}": value})
            found |= set(member.submissions.filter(alike).values_list("pk", flat=True)) if member.has_uploads else set()
        return found

    @cached_property
    def uploads(self) -> list[Shot]:
        """The newest of each name."""
        shots = Shot.objects.filter(run=None, submission__in=self.same_change, withdrawn=False)
        return list({(shot.cycle_id, shot.name): shot for shot in shots.select_related("picture")}.values())

    def _not_uploaded(self) -> list[Shot]:
        """An upload that failed must be shown again, so that leaving it out is no way round the verdict."""
        last = {verdict.name: verdict for verdict in self._verdicts if verdict.uploaded}
        standing = (self._standing(name, verdict.pixels, verdict.criteria) for name, verdict in last.items())
        failed = [verdict.name for verdict in standing if verdict and not verdict.passed and not self.cycle.whole_id]
        wanted = dict.fromkeys(self.screens.uploads if self.asked else (), "it has not been uploaded for this commit")
        wanted |= dict.fromkeys(failed, "it failed before, and has not been uploaded again")
        there = {shot.name for shot in self.uploads}
        return [Shot(name=name, problem=problem) for name, problem in wanted.items() if name not in there]

    def _find_repeats(self, entries: list[Entry]) -> None:
        """An upload shows nothing new if its pixels were there before, for other work or as another screen.

        While no UI file has changed since it was last shown, a screen can only look the same.
        """
        others = Shot.objects.filter(project=self.cycle.project_id, picture__in=[s.picture_id for s in self.uploads])
        others = others.exclude(submission__in=self.same_change).exclude(cycle=None)
        rows = others.values_list("pk", "picture", "name", "cycle__key", "submission", "submission__commit")
        same_ui, own = self._alike_in("ui_identity"), {(shot.name, shot.picture_id) for shot in self.uploads}
        seen = [
            (pk, pixels, f"{name} at {short(commit)} in cycle {key}")
            for pk, pixels, name, key, submission, commit in rows
            if submission not in same_ui or (name, pixels) not in own
        ]
        seen += [(entry.shot.pk, entry.shot.picture_id, entry.shot.name) for entry in entries if entry.shot.picture_id]
        first = {pixels: name for _, pixels, name in sorted(seen, reverse=True)}
        for entry in entries:
            if entry.shot.uploaded_by and (name := first[entry.shot.judged]) != entry.shot.name:
                entry.repeats = name

    @cached_property
    def writers(self) -> set[int]:
        """The tokens that submitted or uploaded. Their verdicts count for nothing."""
        family = Shot.objects.filter(cycle__in=self.cycle.root.family())
        return {*writers_of(self.cycle), *family.exclude(token=None).values_list("token", flat=True)}

    @cached_property
    def _verdicts(self) -> list[ScreenVerdict]:
        given = ScreenVerdict.objects.filter(cycle=self.cycle.whole_id or self.cycle.pk)
        return [verdict for verdict in given if not verdict.by_agent or verdict.token_id not in self.writers]

    @cached_property
    def _by_picture(self) -> dict[tuple[str, str], list[ScreenVerdict]]:
        found = defaultdict(list)
        for verdict in self._verdicts:
            found[verdict.name, verdict.pixels].append(verdict)
        return found

    def verdict_on(self, shot: Shot, own_criteria: str) -> ScreenVerdict | None:
        judged = (shot.name, shot.judged) in self._by_picture
        return self._standing(shot.name, shot.judged, self.criteria_digest(own_criteria)) if judged else None

    def _standing(self, name: str, pixels: str, criteria: str) -> ScreenVerdict | None:
        """A person's last word, or else the agents': of each its newest, and a failure before a pass."""
        given = [verdict for verdict in self._by_picture[name, pixels] if verdict.criteria == criteria]
        if by_people := [verdict for verdict in given if not verdict.by_agent]:
            return by_people[-1]
        newest = {verdict.token_id: verdict for verdict in given}.values()
        return min(newest, key=lambda verdict: (verdict.passed, -verdict.pk), default=None)

    def last_round(self) -> dict[int, tuple[Shot, ScreenVerdict | None]]:
        """For each page, the picture that it had before this one, and what was said of that."""
        before = defaultdict(list)
        family = [self.cycle.pk, *(part.pk for part in self.parts)]
        rows = Shot.objects.filter(Q(cycle=self.cycle) | Q(cycle__in=family, run=None), withdrawn=False)
        for pk, name, pixels in rows.exclude(picture=None).values_list("pk", "name", "picture"):
            before[name].append((pk, pixels))
        chosen = {}
        for entry in self.entries:
            shot = entry.shot
            others = [pk for pk, pixels in before[shot.name] if pixels not in (shot.picture_id, shot.base_id)]
            if others := [pk for pk in others if shot.pk is None or pk < shot.pk]:
                chosen[others[-1]] = entry
        return {
            chosen[shot.pk].page: (shot, self.verdict_on(shot, chosen[shot.pk].criteria))
            for shot in Shot.objects.filter(pk__in=chosen).select_related("picture", "submission")
        }


def failures(cycle: Cycle) -> list[str]:
    """All that the writer must mend, a line for each note."""
    return [
        f"screen {entry.shot.name}: {note}"
        for entry in Sheet(cycle).entries
        for note in (entry.verdict.notes if entry.verdict and entry.state == "failed" else filter(None, [entry.fault]))
    ]
