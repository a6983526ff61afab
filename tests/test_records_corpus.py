"""The readers on real records: the labelled sample, and the whole of usurobor/cnos at fb527e6c."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from orchestration.formats.contract_table import best_contract
from orchestration.models import RecordedCycle
from orchestration.rules.contract import AXES

from .support import needs
from .support.inline import cli
from .support.repos import Repository


def test_it_agrees_with_every_label_of_the_sample(repo):
    sample = Path(os.environ.get("TEST_CORPUS", os.devnull), "cdd")
    needs.need(sample.is_dir(), "sample .cdd records (TEST_CORPUS)")
    expected = json.loads((sample / "expected.json").read_text())["cycles"]
    shutil.copytree(sample / "cdd", repo.path / ".cdd")
    repo.commit()
    found = {cycle["id"]: cycle for cycle in cli("scan", "--json", directory=repo.path).json["cycles"]}
    assert set(found) == {label["id"] for label in expected}
    for label in expected:
        cycle = found[label["id"]]
        for key in ("location", "verdict", "review_rounds"):
            assert cycle[key] == label[key], (label["id"], key)
        assert label["title"] in (None, cycle["title"])
        assert bool(cycle["contract"]) == label["has_contract"], label["id"]
        if label["has_contract"]:
            values = [cycle["contract"].get(axis, "")[:60] or None for axis in AXES.values()]
            assert values == list(label["axes"].values())
            scaffold = (repo.path / cycle["location"] / "gamma-scaffold.md").read_text()
            contract = best_contract(scaffold)
            assert (contract.line, list(contract.extra)) == (label["contract_line"], label["extra_rows"])


@pytest.fixture
def cnos():
    if "TEST_CNOS" not in os.environ:
        pytest.skip("needs a clone of usurobor/cnos (TEST_CNOS)")
    return Repository(os.environ["TEST_CNOS"])


def test_scan_reads_all_of_cnos(cnos):
    cycles = {cycle["id"]: cycle for cycle in cli("scan", "--json", directory=cnos.path).json["cycles"]}
    assert (len(cycles), sum(bool(cycle["contract"]) for cycle in cycles.values())) == (166, 54)
    verdicts = Counter(cycle["verdict"] for cycle in cycles.values())
    assert verdicts == {"approved": 149, "changes_requested": 2, "none": 15}
    assert (cycles["610"]["base"][:8], cycles["610"]["head"][:8]) == ("55b5982f", "821e5290")


def test_every_page_of_cnos_opens(cnos, operator, worker):
    operator.post("/projects/new/", {"repository": str(cnos.path), "slug": "cnos"})
    worker.drain()
    assert Counter(RecordedCycle.objects.values_list("rule", flat=True)) == {"merge": 115, "branch": 20, "records": 31}
    for recorded in RecordedCycle.objects.all():
        for page in ("", "review/", "diff/", *(f"files/{name}" for name in recorded.files)):
            assert "notice error" not in operator.page(recorded.get_absolute_url() + page)
