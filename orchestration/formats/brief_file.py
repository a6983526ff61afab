"""A brief written as YAML (or JSON, which is YAML too)."""

import re
from typing import Any

import yaml

from orchestration.rules.errors import BadInput
from orchestration.rules.limits import require_within

from .text import require_storable


class TextLoader(yaml.BaseLoader):
    """Every scalar stays text, so `verify: true` is the command and `id: 010` keeps its zero."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            problem = "a value that starts with * must be in quotes, as in '*.md'"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.peek_event().start_mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value).lower() in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value).lower())
        return super().construct_mapping(node, deep)


def read_brief(text: str, what: str = "The brief") -> dict[str, Any]:
    require_within("document", text)
    # As it is copied out of a chat or a web page: inside a code fence, and with no-break spaces in its layout.
    text = re.sub(r"\A\s*```\w*|^```\s*\Z", "", text, flags=re.MULTILINE) if text.lstrip().startswith("```") else text
    text = re.sub(r"(?m)^[ \xa0-]*(?:[\w -]+:\xa0*)?", lambda found: found[0].replace("\xa0", " "), text)
    try:
        documents = [document for document in yaml.load_all(text, TextLoader) if document]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " (a value that starts with * must be in quotes)" if "alias" in str(error.context) else ""
        raise BadInput(f"{what} is not valid YAML. Line {line}: {error.problem}{hint}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{what} is not valid YAML: {' '.join(str(error).split())}.") from None
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise BadInput(f"{what} must be one YAML mapping, with a line such as `key: value` for each field.")
    require_storable(documents[0], what)
    return {key.lower(): value for key, value in documents[0].items()}
