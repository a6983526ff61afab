"""The variables that a command sees. They are built from a list, never inherited."""

import os
import re
import socket
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import toolchains

CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
PASSED_THROUGH = (
    *CERTIFICATES,
    *PROXIES,
    *(name.lower() for name in PROXIES),
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_TRUSTED_HOST", "PIP_DEFAULT_TIMEOUT"),
    *("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_NATIVE_TLS"),
    *("NPM_CONFIG_REGISTRY", "npm_config_registry", "COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER"),
    *("GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY", "GOTOOLCHAIN", "GOROOT"),
    *("PYENV_VERSION", "RUSTUP_TOOLCHAIN", "JAVA_HOME", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME"),
)
# Downloads and compiled packages only. Go's cache also holds test results, which each run expires first.
CACHES = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "COREPACK_HOME": "corepack",
    "GOMODCACHE": "go-modules",
    "GOCACHE": "go-build",
    "CARGO_HOME": "cargo",
}
URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
SECRET_NAME = re.compile(r"KEY|SECRET|TOKEN|PASS|CREDENTIAL|AUTH|PRIVATE|DSN", re.IGNORECASE)
LONG_VALUE = 16


def variables(run_id: int, path: list[Path], home: Path, temporary: Path, cache: Path) -> dict[str, str]:
    return {
        "LANG": "C.UTF-8",
        **{name: os.environ[name] for name in PASSED_THROUGH if name in os.environ},
        **{name: str(folder) for name, folder in toolchains.managers().items()},
        **{name: str(cache / folder) for name, folder in CACHES.items()},
        "PYTHONUSERBASE": str(Path.home() / ".local"),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_LINK_MODE": "copy",
        "GOFLAGS": "-modcacherw",
        "CI": "true",
        "PATH": os.pathsep.join(map(str, path)),
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "CYCLEGATE_RUN_ID": str(run_id),
        "PORT": str(free_port()),
    }


def certificate_files() -> list[Path]:
    return [
        Path(value) for name in CERTIFICATES if os.path.exists(value := os.environ.get(name, "")) and value[0] == "/"
    ]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def passwords_in(values: Iterable[str]) -> list[str]:
    return [password for value in values for password in URL_PASSWORD.findall(value)]


def secrets_in(dotenv: str) -> Iterator[str]:
    """The values of a copied file that are worth masking. `DEBUG=true` is not."""
    for name, value in re.findall(r"(?m)^\s*(?:export\s+)?([\w.-]+)\s*[=:][ \t]*(.*)$", dotenv):
        quoted = re.match(r"""(["'])(.*?)\1""", value)
        value = quoted[2] if quoted else value.partition(" #")[0].strip()
        if SECRET_NAME.search(name) or len(value) >= LONG_VALUE:
            yield value
    yield from passwords_in([dotenv])
    yield from re.findall(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.*?)-----END", dotenv)
