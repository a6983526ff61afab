"""Data folders that released versions made. Every later version must open each of them, whole.

`python -m tests.stored NAME` adds one. Never make an existing one again: that it stays as it was is the point.
"""

import hashlib
from pathlib import Path

HERE = Path(__file__).parent
KEY = "the key of the stored samples"


def answer(operator, path):
    response = operator.http.get(f"/api/v1/{path}").raise_for_status()
    is_json = response.headers["Content-Type"].startswith("application/json")
    return response.json() if is_json else hashlib.sha256(response.content).hexdigest()
