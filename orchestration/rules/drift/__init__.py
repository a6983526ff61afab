"""Does a change have the shape that its contract pins?"""

from .axes import judge_axes, judge_strays
from .proposed_scope import literal_scope, propose_scope
from .verdicts import AxisVerdict, Finding

__all__ = ["AxisVerdict", "Finding", "judge_axes", "judge_strays", "literal_scope", "propose_scope"]
