"""The variables that a command sees. They are built from a list, never inherited."""

import os
import re
import socket
from collections.abc import Iterator
from pathlib import Path

from orchestration.formats.masking import SECRET_NAME, passwords_in

from . import toolchains

CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
INDEXES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "GOPROXY"),
    *("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"),
    *("NPM_CONFIG_REGISTRY", "npm_config_registry", "COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER"),
)
PASSED_THROUGH = (
    *CERTIFICATES,
    *PROXIES,
    *(name.lower() for name in PROXIES),
    *INDEXES,
    *("PIP_TRUSTED_HOST", "PIP_DEFAULT_TIMEOUT", "UV_NATIVE_TLS"),
    *("GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY", "GOTOOLCHAIN", "GOROOT"),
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
ASSIGNMENT = re.compile(r"""([\w.-]{1,200})["']?[ \t]*[=:][ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.{0,4096}))""")
LONG_VALUE = 16
GO_SETTINGS = ".go-env"


def variables(run_id: int, path: list[Path], home: Path, temporary: Path, cache: Path) -> dict[str, str]:
    return {
        "LANG": "C.UTF-8",
        **{name: os.environ[name] for name in PASSED_THROUGH if name in os.environ},
        **{name: str(folder) for name, folder in toolchains.managers().items()},
        **{name: str(cache / folder) for name, folder in CACHES.items()},
        "PYTHONUSERBASE": str(Path.home() / ".local"),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_LINK_MODE": "copy",
        "GOENV": str(home / GO_SETTINGS),
        "CI": "true",
        "PATH": os.pathsep.join(map(str, path)),
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "CYCLEGATE_RUN_ID": str(run_id),
        "PORT": str(free_port()),
    }


def furnish(home: Path) -> None:
    # `go test` names its tests only when verbose. Unlike -v, -test.v leaves `go build` and `go run` quiet. It is in a
    # file because Makefiles paste the GOFLAGS variable into `go build`, which would refuse it there.
    (home / GO_SETTINGS).write_text("GOFLAGS=-modcacherw -test.v\n")


def certificate_files() -> list[Path]:
    return [
        Path(value) for name in CERTIFICATES if os.path.exists(value := os.environ.get(name, "")) and value[0] == "/"
    ]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def secrets_in(text: str) -> Iterator[str]:
    """The values of a copied file that are worth masking. `DEBUG=true` is not."""
    place = 0
    while found := ASSIGNMENT.search(text, place):
        name, double, single, bare = found.groups("")
        value = double or single or bare.partition(" #")[0].strip()
        if SECRET_NAME.search(name) or len(value) >= LONG_VALUE:
            yield from (value, value.replace("\\n", "\n"))
        place = (
            found.start(4) if bare else found.end()
        )  # A value without quotes may hold more, as JSON on one line does.
    yield from re.findall(r"\bpassword\s+(\S+)", text)  # .netrc
    yield from re.findall(r"(?m)^[^\s:]+:(?:\d+|\*):[^\s:]+:[^\s:]+:(\S+)", text)  # .pgpass
    yield from passwords_in([text])
    # A token by itself, or the lines of a key.
    yield from re.findall(rf"(?m)^[ \t]*([\w+/.-]{{{LONG_VALUE},}}=*)\r?$", text)
    yield from re.findall(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.*?)-----END", text)
