"""The program of the `chat` preset: one chat completion with pictures, from a server that speaks OpenAI's API.

It prints one event for `formats.streams.Chat`. The runner is what tries again, under the ledger's rules.
"""

import base64
import json
import os
import sys
import urllib.request
from pathlib import Path
from typing import Any
from urllib.error import HTTPError


def content(prompt: str, images: list[Path]) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = [{"type": "text", "text": prompt}]
    for image in images:
        url = f"data:image/png;base64,{base64.b64encode(image.read_bytes()).decode()}"
        parts.append({"type": "text", "text": f"{image.name}:"})
        parts.append({"type": "image_url", "image_url": {"url": url, "detail": "high"}})
    return parts


def ask(url: str, key_variable: str, models: list[str], images: list[str]) -> dict[str, Any]:
    """`models` holds the one to ask for, and then the other names that it answers under."""
    message = {"role": "user", "content": content(sys.stdin.buffer.read().decode(), list(map(Path, images)))}
    body = json.dumps({"model": models[0], "messages": [message]}).encode()
    request = urllib.request.Request(f"{url.rstrip('/')}/chat/completions", body, {"Content-Type": "application/json"})
    if key_variable:  # A redirect does not take it along.
        request.add_unredirected_header("Authorization", f"Bearer {os.environ[key_variable].strip()}")
    try:
        with urllib.request.urlopen(request) as response:
            return {"type": "completion", "models": models, "answer": json.load(response)}
    except HTTPError as error:
        return {
            "type": "error",
            "message": f"{url} answered {error.code}: {error.read(2_000).decode(errors='replace')}",
        }
    except (OSError, ValueError) as error:
        return {"type": "error", "message": f"{url} gave no completion: {error}"}


if __name__ == "__main__":
    print(json.dumps(ask(**json.loads(sys.argv[1]))))
