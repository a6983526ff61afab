"""A brief written as YAML (or JSON, which is YAML too)."""

import re
from typing import Any

import yaml

from orchestration.rules.errors import BadInput
from orchestration.rules.limits import require_within

from .text import require_storable
from .yaml_text import StrictLoader, reading


def read_brief(text: str, what: str = "The brief") -> dict[str, Any]:
    require_within("document", text)
    # As it is copied out of a chat or a web page: inside a code fence, and with no-break spaces in its layout.
    text = re.sub(r"\A\s*```\w*|^```\s*\Z", "", text, flags=re.MULTILINE) if text.lstrip().startswith("```") else text
    text = re.sub(r"(?m)^[ \xa0-]*(?:[\w -]+:\xa0*)?", lambda found: found[0].replace("\xa0", " "), text)
    with reading(what):
        documents = [document for document in yaml.load_all(text, StrictLoader) if document]
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise BadInput(f"{what} must be one YAML mapping, with a line such as `key: value` for each field.")
    require_storable(documents[0], what)
    return {key.lower(): value for key, value in documents[0].items()}
