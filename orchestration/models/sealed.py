"""Values that are encrypted in the database, under a key that is not in it."""

import base64
import json
from typing import Any

from django.conf import settings
from django.utils.crypto import salted_hmac

from orchestration.rules.errors import Refused


def _cipher() -> Any:
    from cryptography.fernet import Fernet  # It costs each process 6 MB, and many servers hold no secret.

    key = salted_hmac("cyclegate.sealed", "", settings.SECRET_KEY, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


def seal(value: Any) -> str:
    return _cipher().encrypt(json.dumps(value).encode()).decode() if value else ""


def unseal(sealed: str, empty: Any) -> Any:
    if not sealed:
        return empty
    from cryptography.fernet import InvalidToken

    try:
        return json.loads(_cipher().decrypt(sealed))
    except InvalidToken:
        raise Refused("A stored secret was encrypted under another secret key. Put the old key back.") from None
