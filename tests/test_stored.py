"""What a released version stored opens whole in this one."""

import json
import sqlite3
import tarfile
from contextlib import closing

import pytest

from .stored import HERE, KEY, answer
from .support.server import RemoteOperator, Server, eventually


def missing(old, new, place):
    """Later versions may say more, but all that was said must still be."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [lost for name in old for lost in missing(old[name], new.get(name), f"{place}.{name}")]
    if isinstance(old, list) and isinstance(new, list):
        return [f"{place} lacks {item}" for item in old if all(missing(item, other, "") for other in new)]
    return [] if old == new else [f"{place} was {old!r} and is {new!r}"]


@pytest.mark.parametrize("sample", sorted(HERE.glob("*.tar.xz")), ids=lambda file: file.name)
def test_a_released_data_folder_opens_whole_and_its_work_goes_on(sample, tmp_path, request):
    with tarfile.open(sample) as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text().replace("/tmp/cyclegate-sample", str(tmp_path)))
    with closing(sqlite3.connect(tmp_path / "data/cyclegate.sqlite3")) as database, database:
        database.execute("UPDATE orchestration_project SET repository = ?", [str(tmp_path / "shop")])
    server = Server(tmp_path, CYCLEGATE_SECRET_KEY=KEY)
    request.addfinalizer(server.stop)
    operator = RemoteOperator(server.start().url)

    assert any(path.startswith("pictures/") for path in expected["answers"])
    assert not [
        lost for path, old in expected["answers"].items() for lost in missing(old, answer(operator, path), path)
    ]
    again = server.cli("rerun", "3", "--wait", "--json", token=expected["token"], directory=tmp_path / "shop")
    assert again.gate["verify"] == "pass"  # with the old token, and the old secret
    operator.decide(cycle="3", land=True)
    eventually(lambda: operator.api("GET", "cycles/3")["stage"] == "landed")
    assert server.cli("audit").code == 0
