"""What is wrong with a contract as it is written, before there is any change to hold it to."""

from typing import Literal, NamedTuple

from orchestration.rules.contract import AXES, is_pinned
from orchestration.rules.words import one_line

from .contract_table import FoundContract, best_contract, find_contracts


class Fault(NamedTuple):
    line: int
    level: Literal["error", "warning"]
    rule: str
    message: str
    fix: str
    axis: str = ""


def contract_in(text: str) -> FoundContract | None:
    """The contract, even if most of its rows are missing. A table of passes and fails is none."""
    return best_contract(text) or next((found for found in find_contracts(text) if not found.grades), None)


def contract_faults(contract: FoundContract | None, line: int = 1) -> list[Fault]:
    """`line` is where to say that there is no contract."""
    if contract is None:
        fix = f"add a table with a row for each of {', '.join(AXES.values())}"
        return [Fault(line, "error", "no-contract", "there is no implementation contract", fix)]
    found = [
        Fault(at, "error", "repeated-axis", f"{axis} is given again", f"keep it or line {contract.lines[axis]}", axis)
        for axis, at in contract.repeated
    ]
    for axis in AXES.values():
        if axis not in contract.rows:
            fix = "add the row, with N/A if it does not apply"
            found.append(Fault(contract.line, "error", "missing-axis", f"the contract has no {axis} row", fix, axis))
        elif not is_pinned(value := contract.rows[axis]):
            message = f"{axis} is not pinned ({one_line(value, 60) or 'empty'})"
            fix = "fill it from a convention, or ask the operator"
            found.append(Fault(contract.lines[axis], "error", "unpinned", message, fix, axis))
    if contract.echo:
        message = "the heading says that this checks work against a contract, so it may not be the one that was pinned"
        found.append(Fault(contract.line, "warning", "echo", message, "check the file that pins the contract"))
    return sorted(found, key=lambda fault: fault.line)
