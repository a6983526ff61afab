"""Design rounds: the hash, the refusals, and what may be executed."""

import json
import random
import shutil
import struct
import subprocess

import pytest
from PIL import Image

from orchestration.actions import pictures
from orchestration.models import Picture
from orchestration.rules.canonical import canonical, canonical_hash

from .support import needs
from .support.inline import cli
from .support.repos import Repository
from .support.workflows import anatomies, layouts, propose

IN_NODE = """
const write = (v) => Array.isArray(v) ? `[${v.map(write)}]` : v === null || typeof v !== "object" ? JSON.stringify(v)
  : `{${Object.keys(v).sort().map((key) => JSON.stringify(key) + ":" + write(v[key]))}}`;
console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).map(write)));
"""


def hash_of(batch, place=0):
    return canonical_hash(next(iter(batch.values()))[place])


def accept_all(agent, operator):
    propose(agent, layouts("rail", "navbar"))
    operator.decide("design", option="rail")
    for region in ("basket", "total"):
        propose(agent, anatomies("row", "card"), "--region", region)
        operator.decide("design", option="row")


def test_the_published_test_vector():
    entry = {"id": "bảng-a", "citesPrecedent": "none", "axes": {"nav": "rail"}}
    assert canonical_hash(entry) == "6a6ccede15318a64182ceef80a3addb747152647d39441d23eb0b4f8aabaf00b"


def test_canonical_json_is_what_javascript_writes():
    needs.need(shutil.which("node"), "Node.js")
    dice = random.Random(7)
    values = [1.0, -0.0, 1e21, 1e20, 1e-6, 1e-7, 5e-324, 2**53 + 1, 10**25, True, None, '"\\\b\x1f\x7f\u2028ẫ😀']
    values += [{"😀": 1, "\uff5e": 2, "10": 3, "9": [], "B": {"b": 1.50, "a": {}}, "a": 0, "": 1}]
    values += [each for (each,) in struct.iter_unpack("d", dice.randbytes(16_000)) if each - each == 0]
    values += [round(dice.random(), dice.randint(1, 17)) * 10 ** dice.randint(-9, 23) for _ in range(2_000)]
    node = subprocess.run(["node", "-e", IN_NODE], input=json.dumps(values).encode(), capture_output=True, check=True)
    assert [canonical(value) for value in values] == json.loads(node.stdout)


@pytest.mark.parametrize(
    ("first", "second", "code", "message"),
    [
        ({"reason": "a top-level row, with a gap-free list"}, {}, 0, "PASS"),
        ({"parts": [{"look": "flex gap-4"}]}, {}, 1, "rail holds the CSS class gap-4"),
        ({"axes": {"chrome": "sticky", "navigation": "navbar"}}, {}, 1, "navbar has the same axes as rail"),
        ({"citesPrecedent": "cart"}, {"citesPrecedent": "cart"}, 1, "no entry departs from precedent"),
        ({"axes": {"repetition": "repeats"}}, {}, 1, "rail repeats, and has no restingCount"),
        ({"axes": {"repetition": "repeats"}, "restingCount": 3}, {}, 0, "PASS"),
        ({"id": "navbar"}, {}, 2, "the same id"),
        ({"id": 7}, {}, 2, "Entry 1 of the batch needs an `id`"),
        ({"weight": float("nan")}, {}, 2, "not finite"),
    ],
)
def test_a_batch_is_checked_without_a_server(tmp_path, first, second, code, message):
    one, two = layouts("rail", "navbar")["candidates"]
    (tmp_path / "batch.json").write_text(json.dumps({"candidates": [one | first, two | second]}), encoding="utf-8-sig")
    result = cli("check", "design", "batch.json", directory=tmp_path)
    assert result.code == code
    assert message in result.out


def test_feedback_opens_a_round_and_only_accepted_hashes_are_executed(agent, operator):
    first, second, blocks = layouts("rail", "navbar"), layouts("tabs", "drawer"), anatomies("row", "card")
    assert "the same axes" in propose(agent, {"candidates": [{"id": "a"}, {"id": "b"}]}).err
    assert "Give the prompt" in propose(agent, first, prompt="").err
    assert propose(agent, first).code == 0
    assert propose(agent, first, "--wait", "--timeout", "0").code == 3
    assert "Giỏ hàng luôn ở trong tầm mắt" in operator.page("/")
    assert hash_of(first) in agent.run("design", "execute", "cart").err
    assert "Blocks come after an accepted layout" in propose(agent, blocks, "--region", "basket").err
    assert "Choose the candidate" in operator.answer(operator.queue(), note="Cái nào cũng được")[0]["error"]

    operator.decide("design", outcome="revise", note="Chật quá", instead="tabs")
    assert "feedback: Chật quá" in propose(agent, first, "--wait").out
    propose(agent, second, prompt="")
    operator.decide("design", option="tabs")
    assert "has no region 'footer'" in propose(agent, blocks, "--region", "footer").err
    propose(agent, blocks, "--region", "basket")
    refused = agent.run("design", "execute", "cart")
    assert refused.code == 1
    assert hash_of(blocks, 1) in refused.err
    assert f"region total of layout {hash_of(second)} has no round yet" in refused.err
    operator.decide("design", option="card")
    propose(agent, anatomies("sum"), "--region", "total")
    operator.decide("design", option="sum")
    assert hash_of(blocks) in agent.run("design", "execute", "cart", "--hash", hash_of(blocks)).err
    assert agent.run("design", "complete", "cart").code == 1
    built = agent.run("design", "execute", "cart", "--hash", hash_of(blocks, 1), "--json").json["parts"]
    assert [canonical_hash(part["entry"]) for part in built] == [hash_of(second), hash_of(blocks, 1), built[2]["hash"]]
    assert agent.run("design", "complete", "cart").code == 0
    agent.repo.write({".worktrees/shop/registries/cart.json": '{"rounds": [{"produced": []}]}'})
    assert "not an earlier export" in agent.run("design", "export", "cart").err
    (agent.repo.path / ".worktrees/shop/registries/cart.json").unlink()
    assert agent.run("design", "export", "cart").code == agent.run("design", "export", "cart").code == 0

    registry = json.loads(agent.repo.read(".worktrees/shop/registries/cart.json"))
    assert registry == json.loads(operator.page("/projects/shop/designs/cart/?download"))
    assert list(registry.items())[:5] == [
        ("schema", 1),
        ("id", "cart"),
        ("project", "shop"),
        ("surface", "cart"),
        ("phase", "complete"),
    ]
    assert registry["rounds"][0]["verdict"] == {
        "state": "feedback",
        "rejected": [{"hash": hash_of(first, place), "instead": "tabs", "reason": "Chật quá"} for place in (0, 1)],
    }
    assert registry["rounds"][1] == {
        "number": 2,
        "phase": "layout",
        "prompt": "Chật quá\ntabs",
        "produced": [{"id": "tabs", "hash": hash_of(second)}, {"id": "drawer", "hash": hash_of(second, 1)}],
        "verdict": {"state": "accepted", "acceptedHash": hash_of(second)},
    }
    assert {"hash": hash_of(blocks), "phase": "block", "region": "basket", "state": "rejected"} in registry["queue"]
    shown = operator.page("/projects/shop/designs/cart/")
    assert ("Complete" in shown, "3 of 3 accepted" in shown, "Chật quá" in shown) == (True, True, True)


def test_a_resumed_design_keeps_its_accepted_hashes(agent, operator):
    accept_all(agent, operator)
    before = agent.run("design", "status", "cart", "--json").json
    assert propose(agent, layouts("rail", "navbar"), "--json").json == before

    propose(agent, layouts("tabs"), prompt="Thử cách khác")
    assert agent.run("design", "execute", "cart").code == 1
    operator.decide("design", outcome="reject")
    assert agent.run("design", "status", "cart", "--json").json["parts"] == before["parts"]

    propose(agent, anatomies("sum"), "--region", "total")
    propose(agent, layouts("drawer"))
    propose(agent, layouts("tabs", regions=("basket", "gifts")) | {"envelope": {"session": "cart/2030-01-01"}})
    assert operator.answer(operator.queue()[1:], option="tabs")[0]["ok"]
    after = agent.run("design", "status", "cart", "--json").json
    assert [(part["region"], part["state"]) for part in after["parts"][1:]] == [
        ("basket", "accepted"),
        ("gifts", "none"),
    ]
    assert (after["id"], after["parts"][1], operator.queue()) == ("cart", before["parts"][1], [])
    assert after["registry"]["rounds"][:3] == before["registry"]["rounds"]
    assert "2 of 3 accepted" in operator.page("/records/")


def test_a_candidate_shows_its_picture_to_its_own_project_only(agent, operator, connect, tmp_path):
    Image.new("RGB", (8, 8), "teal").save(agent.repo.path / "rail.png")
    assert "not a whole PNG" in propose(agent, layouts("rail"), "--image", "rail=README.md").err
    assert "A picture is for 'rail'" in propose(agent, layouts("tabs"), "--image", "rail.png").err
    propose(agent, layouts("rail"), "--image", "rail.png")
    Picture.objects.update(used_at="2020-01-01T00:00Z")
    pictures.tidy()
    address = Picture.objects.get().get_absolute_url()
    assert f'src="{address}"' in operator.page("/")
    assert operator.send("GET", address).status_code == 200
    other = {"Authorization": f"Bearer {connect(Repository.create(tmp_path / 'other'), slug='other').token}"}
    assert operator.send("GET", address, **other).status_code == 404
    borrowed = {"batch": layouts("rail"), "prompt": "Mượn", "images": {"rail": Picture.objects.get().pk}}
    assert "has not been uploaded" in operator.send("POST", "/api/v1/designs/cart/rounds", borrowed, **other).text


def test_a_cycle_that_names_a_design_waits_for_it(agent, operator):
    cycle = agent.open("--design", "cart")
    assert agent.status().gate["designs"] == "fail"
    propose(agent, layouts("rail", "navbar"))
    assert hash_of(layouts("rail"))[:12] in agent.status().reason("designs")
    assert agent.run("prompt", cycle, "--role", "writer").code == 1
    assert agent.submit({"src/cart.py": "items = []\n"}).gate["verify"] != "pass"
    accept_all(agent, operator)
    assert agent.run("wait", cycle, "--timeout", "0.1").code == 3
    assert agent.status().gate["designs"] == agent.status().gate["verify"] == "pass"
    assert [each["kind"] for each in operator.queue()] == ["accept"]
    assert "cyclegate design execute cart" in agent.run("prompt", cycle, "--role", "writer").out

    revoke = f"/api/v1/requests/{agent.run('design', 'status', 'cart', '--json').json['parts'][2]['request']}/revoke"
    assert operator.send("POST", revoke).status_code == 200
    assert [each["kind"] for each in operator.queue()] == ["design"]
    chosen = operator.decide("design", option="card")
    assert agent.run("design", "execute", "cart").code == 0
    assert "is being built" in operator.send("POST", f"/api/v1/requests/{chosen['id']}/revoke").text
