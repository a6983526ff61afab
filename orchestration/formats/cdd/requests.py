"""The YAML requests. That one is there is the signal; its keys vary."""

import yaml

from orchestration.formats.text import storable
from orchestration.formats.yaml_text import Loader, reading
from orchestration.rules.errors import BadInput


def read_request(text: str) -> dict[str, str]:
    """Each value as it was written. Nothing is constructed, so 0123 stays a commit id and an alias cannot grow."""
    with reading("It"):
        root = yaml.compose(text, Loader)
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise BadInput("It is not a YAML map of keys and values.")
    fields, seen = {}, set()
    for key, value in root.value:
        if id(key) in seen:  # An alias for a key would have its anchor's text read again each time.
            continue
        fields[_written(key, text)] = "(as above)" if id(value) in seen else _written(value, text)
        seen |= {id(key), id(value)}
    return fields


def _written(node: yaml.Node, text: str) -> str:
    if isinstance(node, yaml.ScalarNode):
        return storable(node.value).strip()
    lines = text[node.start_mark.index : node.end_mark.index].strip().split("\n")
    return "\n".join(line.removeprefix(" " * node.start_mark.column) for line in lines)
