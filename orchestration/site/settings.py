"""Every setting comes from the environment. A bad one stops start-up, and names its variable."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput
from orchestration.rules.limits import LIMITS, limit, whole_number

from .home import DEFAULT_PORT, data_home, host, secret_key
from .storage import storage


def url_setting(variable: str, example: str, *schemes: str) -> str:
    """The value is left out of the message, since it may hold a password."""
    value = os.environ.get(variable, "").strip()
    try:
        parts = urlsplit(value)
        valid = parts.scheme in schemes and value.startswith(f"{parts.scheme}://") and parts.port != 0
        valid = valid and bool(parts.hostname or parts.scheme.startswith(("postgres", "sqlite", "file")))
    except ValueError:
        valid = False
    if value and not valid:
        raise BadInput(f"{variable} is not a URL that Cyclegate can use. Write it as {example}, or unset it.")
    return value


def is_loopback(name: str) -> bool:
    return bool(re.fullmatch(r"127(\.\d+){3}|::1|(.+\.)?localhost", name))


def choice(variable: str, *choices: str) -> str:
    value = (os.environ.get(variable) or choices[0]).lower()
    if value not in choices:
        raise BadInput(f"{variable} is {value!r}. Set it to {' or '.join(choices)}.")
    return value


HOME = data_home()
SECRET_KEY = os.environ.get("CYCLEGATE_SECRET_KEY") or secret_key(HOME)
PORT = whole_number("CYCLEGATE_PORT", DEFAULT_PORT)
BASE_URL = (
    url_setting("CYCLEGATE_BASE_URL", "https://cyclegate.example.org", "http", "https").rstrip("/")
    or f"http://127.0.0.1:{PORT}"
)
OPEN = not (is_loopback(host()) and is_loopback(urlsplit(BASE_URL).hostname or ""))  # to other machines
if OPEN and not os.environ.get("CYCLEGATE_BASE_URL"):
    raise BadInput(f"To listen on {host()}, set CYCLEGATE_BASE_URL to the address by which other machines reach it.")
SANDBOX = choice("CYCLEGATE_SANDBOX", "full" if OPEN else "on", *(() if OPEN else ("off", "full")))
OUTBOUND = os.environ.get("CYCLEGATE_OUTBOUND", "").lower().replace(",", " ").split()
TRUSTED_PROXIES = os.environ.get("CYCLEGATE_TRUSTED_PROXIES") or "127.0.0.1"
BROWSER = os.environ.get("CYCLEGATE_BROWSER", "")
CHECKS_AT_ONCE = whole_number("CYCLEGATE_CHECKS_AT_ONCE", 4)
CHECKS_PER_PROJECT = (
    whole_number("CYCLEGATE_CHECKS_PER_PROJECT", 1) if os.environ.get("CYCLEGATE_CHECKS_PER_PROJECT") else None
)
LOG_FORMAT = choice("CYCLEGATE_LOG_FORMAT", "text", "json")
METRICS_TOKEN = os.environ.get("CYCLEGATE_METRICS_TOKEN", "").strip()
if 0 < len(METRICS_TOKEN) < 16:
    raise BadInput("CYCLEGATE_METRICS_TOKEN is short enough to guess. Give it 16 characters or more, or unset it.")
for name in LIMITS:
    limit(name)

# A wheel carries these folders inside the package; a clone has them beside it.
PACKAGE = Path(__file__).resolve().parent.parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

database_url = url_setting("DATABASE_URL", "postgres://user:password@host/name", "postgres", "postgresql", "sqlite")
database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(HOME / "cyclegate.sqlite3")}
database = environ.Env.db_url_config(database_url) if database_url else database
PRIVATE_PATHS = [HOME]  # hidden from every sandboxed command
if database["ENGINE"].endswith("sqlite3"):
    database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",  # A read that turns into a write would otherwise fail as busy.
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
    if not Path(database["NAME"]).is_relative_to(HOME):
        PRIVATE_PATHS += [Path(f"{database['NAME']}{suffix}") for suffix in ("", "-wal", "-shm")]
else:
    database["OPTIONS"] = {"connect_timeout": 10, **database.get("OPTIONS", {})}
DATABASES = {"default": database | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
REDIS_URL = url_setting("REDIS_URL", "redis://host:6379/0", "redis", "rediss")

storage_url = url_setting("STORAGE_URL", "s3://key:secret@bucket?endpoint=https://host or file:///path", "s3", "file")
SHARED_STORAGE = bool(storage_url)
STORAGES: dict[str, dict[str, Any]] = {
    "default": storage(storage_url, HOME / "files"),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if storage_url.startswith("file:"):
    PRIVATE_PATHS.append(STORAGES["default"]["OPTIONS"]["location"])
KEEP_LOGS_DAYS = whole_number("CYCLEGATE_KEEP_LOGS_DAYS", 1) if os.environ.get("CYCLEGATE_KEEP_LOGS_DAYS") else None
KEEP_CACHES_DAYS = whole_number("CYCLEGATE_KEEP_CACHES_DAYS", 30)

email_url = url_setting("EMAIL_URL", "smtp+tls://user:password@host:587", "smtp", "smtp+tls", "smtp+ssl")
SENDS_MAIL = bool(email_url)
if email_url:
    globals().update({key: value for key, value in environ.Env.email_url_config(email_url).items() if value})
    EMAIL_PORT = urlsplit(email_url).port or {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}[urlsplit(email_url).scheme]
EMAIL_TIMEOUT = 30
DEFAULT_FROM_EMAIL = os.environ.get("EMAIL_FROM") or "Cyclegate <cyclegate@localhost>"

# Exact hosts, checked on every request, so that a page elsewhere cannot reach us by rebinding its own name.
ALLOWED_HOSTS = ["127.0.0.1", "localhost", urlsplit(BASE_URL).hostname or ""]
CSRF_TRUSTED_ORIGINS = [BASE_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = BASE_URL.startswith("https:")
if SECURE_SSL_REDIRECT:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = urlsplit(BASE_URL).netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$", "^api/"]  # Programs on the server's own network call these.
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    # Other hosts under ours, and the browsers' preload lists, are for the domain's owner to decide on.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# Cookies ignore ports, so Django's usual names would collide with the user's own projects on localhost.
SESSION_COOKIE_NAME = "cyclegate_session"
SESSION_ENGINE = "orchestration.site.sessions"
AUTHENTICATION_BACKENDS = ["orchestration.site.sessions.Users"]
CSRF_FAILURE_VIEW = "orchestration.web.errors.csrf_failure"
DATA_UPLOAD_MAX_MEMORY_SIZE = limit("body")
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "/login/"
LOGIN_REDIRECT_URL = "/"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "orchestration",
]
MIDDLEWARE = [
    "orchestration.web.timing.timing",
    "django.middleware.security.SecurityMiddleware",
    "orchestration.web.middleware.guard",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

issuer = url_setting("CYCLEGATE_OIDC_ISSUER", "https://login.example.org", "https", "http").rstrip("/")
if issuer.startswith("http:") and not is_loopback(urlsplit(issuer).hostname or ""):
    raise BadInput("CYCLEGATE_OIDC_ISSUER must start with https://, since TLS is what proves who answers.")
if bool(issuer) != bool(os.environ.get("CYCLEGATE_OIDC_CLIENT_ID")):
    raise BadInput(
        "Single sign-on needs both CYCLEGATE_OIDC_ISSUER and CYCLEGATE_OIDC_CLIENT_ID. Set both, or neither."
    )
SSO_NAME = issuer and (os.environ.get("CYCLEGATE_OIDC_NAME") or urlsplit(issuer).hostname)
SSO_ID = digest(issuer)[:32]  # Another provider may give the same identifier to another person.
provider = {
    "provider_id": SSO_ID,
    "name": SSO_NAME,
    "client_id": os.environ.get("CYCLEGATE_OIDC_CLIENT_ID", ""),
    "secret": os.environ.get("CYCLEGATE_OIDC_CLIENT_SECRET", ""),
    "settings": {"server_url": issuer, "oauth_pkce_enabled": True},
}
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [provider]}}
SOCIALACCOUNT_ADAPTER = "orchestration.web.signin_rules.SingleSignOn"
SOCIALACCOUNT_REAUTHENTICATION_REQUIRED = True
ACCOUNT_ADAPTER = "orchestration.web.signin_rules.Accounts"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = urlsplit(BASE_URL).scheme
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_RATE_LIMITS = MFA_RATE_LIMITS = False  # Ours count exactly, however many guesses arrive at once.
MFA_ADAPTER = "orchestration.web.signin_rules.Factors"
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "Cyclegate"
MFA_TOTP_TOLERANCE = 1  # one step either way, for a slow hand or a wrong clock
PASSWORD_RESET_TIMEOUT = 3600
CACHES = {"default": {"BACKEND": "django.core.cache.backends.db.DatabaseCache", "LOCATION": "orchestration_cached"}}
if os.environ.get("CYCLEGATE_PART") not in ("desk", "checks", "scheduler"):  # They sign nobody in.
    INSTALLED_APPS += ["allauth.account", "allauth.mfa", "allauth.socialaccount"]
    INSTALLED_APPS += ["allauth.socialaccount.providers.openid_connect"] if issuer else []
    MIDDLEWARE.append("allauth.account.middleware.AccountMiddleware")

ROOT_URLCONF = "orchestration.site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "orchestration.web.frame.frame",
            ],
            "builtins": ["orchestration.web.filters", "orchestration.web.roles"],
        },
    }
]
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 365 * 24 * 3600  # Each link carries a hash of the file.
USE_I18N = False
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "line": {"()": "orchestration.site.logs.Formatter", "structured": LOG_FORMAT == "json", "secrets": [SECRET_KEY]}
    },
    "filters": {
        # /healthz answers 503 during every start, and that is no error.
        "quiet": {"()": "django.utils.log.CallbackFilter", "callback": lambda r: getattr(r, "status_code", 0) != 503}
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "line", "filters": ["quiet"]}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    # A refused request is the client's to read, not the operator's.
    "loggers": {
        "orchestration": {"level": choice("CYCLEGATE_LOG_LEVEL", "warning", "info").upper()},
        "django": {"level": "ERROR"},
        "django.request": {"level": "ERROR"},
        "django.security": {"level": "CRITICAL"},
    },
}
