"""Which lines differ between two versions of a file."""

import re

from orchestration.rules.findings import Hunk

from .repo import Repo

HEADER = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


def hunks(repo: Repo, old_blob: str, new_blob: str) -> list[Hunk]:
    options = ("--text", "--unified=0", "--no-ext-diff", "--no-textconv", "--no-color")
    patch = repo.run("diff", *options, old_blob, new_blob).stdout
    return [Hunk(*(int(number or 1) for number in found)) for found in HEADER.findall(patch)]
