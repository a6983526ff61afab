"""Keeping secrets out of text that is stored or shown."""

import re
from collections.abc import Iterable, Mapping

SHORTEST_SECRET = 4  # Masking anything shorter would hide ordinary text, and protect nothing.
SECRET_NAME = re.compile(r"KEY|SECRET|TOKEN|PASS|CREDENTIAL|AUTH|PRIVATE|DSN", re.IGNORECASE)
# A password, or a name that stands alone and is long enough to be a token.
URL_PASSWORD = re.compile(r"://(?:[^\s/:@]*:([^\s/@]+)|([^\s/:@]{16,}):?)@")
# Keys that say what they are: ours, the model providers', GitHub's, AWS's and Slack's.
KNOWN_KEY = re.compile(
    r"\b(?:cg_[\w-]{40}|cgi_[\w-]{16,}|sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|AKIA[A-Z0-9]{16}|xox[a-z]-[\w-]{10,})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END|\Z)"
)


def passwords_in(values: Iterable[str]) -> list[str]:
    return [password or token for value in values for password, token in URL_PASSWORD.findall(value)]


def secrets_of(environment: Mapping[str, str]) -> list[str]:
    """Paths, numbers and the author's name are not secret, whatever their variables are called."""
    named = (value for name, value in environment.items() if SECRET_NAME.search(name.replace("AUTHOR_", "")))
    return [
        *(v for v in named if len(v) >= 8 and v[0] != "/" and not v.isdecimal()),
        *passwords_in(environment.values()),
    ]


def secret_lines(secrets: Iterable[str]) -> list[str]:
    """The longest first, so that one inside another leaves nothing of it."""
    lines = {line.strip() for secret in secrets for line in secret.splitlines()}
    return sorted((line for line in lines if len(line) >= SHORTEST_SECRET), key=len, reverse=True)


class Masker:
    def __init__(self, secrets: Iterable[str]):
        self._lines = secret_lines(secrets)

    def __call__(self, text: str) -> str:
        for line in self._lines:
            text = text.replace(line, "***")
        return KNOWN_KEY.sub("***", text)
