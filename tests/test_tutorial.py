"""The tutorial, followed to the letter."""

import re
import shlex
import subprocess
from itertools import groupby
from pathlib import Path

import pytest

from .support.inline import cli

PAGE = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
# Its blocks of commands, what they print, and the presses that change something.
STEPS = re.compile(r"(?ms)^```(sh|text)\n(.*?)^```|Press \*\*(Confirm and try the commands|Accept and land)\*\*")


def timeless(text):
    return re.sub(r" in [\d.]+ m?s\b", "", text)


@pytest.mark.any_storage
def test_its_commands_print_what_it_says_and_end_in_landed_work(operator, worker, tmp_path):
    shop, code, results = tmp_path / "shop", "", []
    for kind, block, button in STEPS.findall(PAGE):
        if button == "Accept and land":
            assert button in (queue := operator.page("/")) and "Connect Cyclegate" in queue
            operator.decide(land=True)
        elif button:
            operator.api("POST", "projects", {"slug": "shop", "repository": str(shop), "target_branch": "main"})
            code = operator.api("POST", "projects/shop/codes")["code"]
        elif kind == "text":
            assert set(timeless(block).splitlines()) <= set(timeless(results[-1].out).splitlines()), results[-1].out
        else:
            for ours, lines in groupby(block.splitlines(), lambda line: line.startswith("cyclegate ")):
                if ours:
                    results += [cli(*shlex.split(line.replace("CODE", code))[1:], directory=shop) for line in lines]
                else:
                    subprocess.run(["sh", "-ec", "\n".join(lines)], cwd=shop if code else tmp_path, check=True)
        worker.drain()
    assert [result.code for result in results] == [0, 0, 1, 0, 3, 0, 0]
    assert "discount=0" in (shop / "shop.py").read_text()
