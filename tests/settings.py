"""The product's settings, with a data folder of their own and the test database on disk."""

import atexit
import os
import shutil
import tempfile

os.environ["CYCLEGATE_HOME"] = tempfile.mkdtemp(prefix="cyclegate-tests-")
atexit.register(shutil.rmtree, os.environ["CYCLEGATE_HOME"], ignore_errors=True)
for name in ("EMAIL", "STORAGE", "DATABASE", "REDIS", "CYCLEGATE", "CYCLEGATE_BASE"):
    os.environ.pop(f"{name}_URL", None)  # A developer's own server is never touched.
for name in ("TOKEN", "OIDC_ISSUER", "OIDC_CLIENT_ID"):
    os.environ.pop(f"CYCLEGATE_{name}", None)
if "TEST_DATABASE_URL" in os.environ:
    os.environ["DATABASE_URL"] = os.environ["TEST_DATABASE_URL"]

from orchestration.site.settings import *  # noqa: E402, F403
from orchestration.site.settings import DATABASES, HOME, INSTALLED_APPS  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # The real servers keep FULL.
    DATABASES["default"]["TEST"] = {
        "NAME": str(HOME / "test.sqlite3")
    }  # In memory, locking would not be the real thing.
INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")  # for the tests that name a provider
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Otherwise every new client would first read all the static files.
