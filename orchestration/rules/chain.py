"""Names for content: of a brief, of the subject of a request, and of each link in the history."""

import hashlib
import json
from typing import Any


def digest(content: Any) -> str:
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(canonical.encode()).hexdigest()
