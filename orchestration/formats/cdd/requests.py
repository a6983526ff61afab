"""The YAML requests. That one is there is the signal; its keys vary."""

import yaml

from orchestration.rules.errors import BadInput
from orchestration.rules.words import one_line


def read_request(text: str) -> dict[str, str]:
    """Each value as it was written. Nothing is constructed, so 0123 stays a commit id and an alias cannot grow."""
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        where = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadInput(f"It is not valid YAML: {one_line(error.problem or '')}{where}.") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise BadInput(f"It is not valid YAML: {one_line(str(error))}.") from None
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise BadInput("It is not a YAML map of keys and values.")
    fields, seen = {}, set()
    for key, value in root.value:
        fields[_written(key, text)] = "(as above)" if id(value) in seen else _written(value, text)
        seen.add(id(value))
    return fields


def _written(node: yaml.Node, text: str) -> str:
    if isinstance(node, yaml.ScalarNode):
        return str(node.value).strip()
    lines = text[node.start_mark.index : node.end_mark.index].strip().split("\n")
    return "\n".join(line.removeprefix(" " * node.start_mark.column) for line in lines)
