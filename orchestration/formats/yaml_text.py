"""YAML in which every scalar stays text, so `verify: true` is the command and `id: 010` keeps its zero."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from orchestration.rules.errors import BadInput
from orchestration.rules.words import one_line

DEEPEST = 20


class Loader(yaml.BaseLoader):
    def fetch_flow_collection_start(self, kind: Any) -> None:
        if self.flow_level >= DEEPEST:  # PyYAML looks at every open bracket for each token.
            problem = f"brackets are nested more than {DEEPEST} deep"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        super().fetch_flow_collection_start(kind)


class StrictLoader(Loader):
    """Without aliases, which can grow without bound, and with each key once."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            problem = "a value that starts with * must be in quotes, as in '*.md'"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.peek_event().start_mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be plain text", problem_mark=key.start_mark)
            if key.value.lower() in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value} is given twice", problem_mark=key.start_mark)
            seen.add(key.value.lower())
        return super().construct_mapping(node, deep)


@contextmanager
def reading(what: str) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " (a value that starts with * must be in quotes)" if "alias" in str(error.context) else ""
        raise BadInput(f"{what} is not valid YAML. Line {line}: {one_line(error.problem or '')}{hint}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{what} is not valid YAML: {one_line(str(error))}.") from None
    except (ValueError, OverflowError):
        raise BadInput(f"{what} is not valid YAML: an escape or a version number is out of range.") from None
