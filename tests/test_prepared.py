"""A prepared query gives what the same queryset gives, whatever was asked before."""

import random
from datetime import timedelta

import pytest
from django.db.models import F, Q
from django.utils import timezone

from orchestration.models import Project, Token
from orchestration.models.prepared import insert, prepared, update

NOW = timezone.now()
NAMES = ["", "a", "100%", "it's", "%s", "stand-in 1", "Đà Nẵng"]


@pytest.fixture
def projects(transactional_db):
    made = [Project.objects.create(slug=slug, folder=slug, github={"api": slug}) for slug in "abc"]
    insert(
        [
            Token(project=made[n % 3], name=name, roles=[name], digest=str(n), expires_at=NOW + timedelta(days=n))
            for n, name in enumerate(NAMES * 2)
        ]
    )
    return made


def seen(token):
    return token.pk, token.name, token.roles, token.expires_at, token.for_one_job, token.project.github, token.slug


def test_it_agrees_with_the_queryset_on_random_conditions(projects):
    rng, ids = random.Random(7), [project.pk for project in projects]
    tokens = Token.objects.select_related("project").annotate(slug=F("project__slug")).order_by("id")
    ours = prepared(lambda condition: tokens.filter(condition))
    simple = [
        lambda: Q(name=rng.choice(NAMES)),
        lambda: Q(project__in=rng.choices([*ids, 0], k=rng.choice([1, 2, 150]))),
        lambda: Q(project__id=rng.choice([*ids, 0, -1, 2**40, 2**70])),
        lambda: Q(expires_at__gt=NOW + timedelta(days=rng.randrange(14))),
        lambda: Q(revoked_at=None, for_one_job=rng.random() < 0.2),
    ]
    for _ in range(120):
        one, other = rng.choice(simple)(), rng.choice(simple)()
        condition = rng.choice([one, one & other, one | other, one & ~other])
        expected = list(map(seen, tokens.filter(condition)))
        assert list(map(seen, ours(condition))) == expected
        assert (ours.count(condition), ours.exists(condition)) == (len(expected), bool(expected))
    assert ours(Q(project__in=[], name="a")) == [] and ours.count(Q(project__in=[])) == 0
    by_json = prepared(lambda slug: Project.objects.filter(slug=slug, github__api="b"))
    assert (by_json("a"), by_json("b")) == ([], [projects[1]])
    with pytest.raises(Token.DoesNotExist):
        ours.get(Q(pk=-1))


def test_a_query_that_could_not_be_run_again_rightly_is_refused(projects):
    for unfit in (
        lambda name: Token.objects.filter(name=name.upper()),
        lambda name: Token.objects.filter(name__contains=name),
        lambda name: Token.live().filter(name=name),
    ):
        with pytest.raises(TypeError, match="unchanged"):
            prepared(unfit)("a")


def test_an_update_changes_its_own_row(projects):
    projects[1].github, projects[1].github_paused_until = {"api": "%s"}, NOW
    update(projects[1])
    stored = Project.objects.values_list("github__api", "github_paused_until")
    assert list(stored) == [("a", None), ("%s", NOW), ("c", None)]
