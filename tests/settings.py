"""The product's settings, with a data folder of their own and the test database on disk."""

import atexit
import os
import shutil
import tempfile

os.environ["CYCLEGATE_HOME"] = tempfile.mkdtemp(prefix="cyclegate-tests-")
atexit.register(shutil.rmtree, os.environ["CYCLEGATE_HOME"], ignore_errors=True)
for name in ("EMAIL_URL", "CYCLEGATE_BASE_URL", "CYCLEGATE_URL", "CYCLEGATE_TOKEN", "DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)  # A developer's own server is never touched.
if "TEST_DATABASE_URL" in os.environ:
    os.environ["DATABASE_URL"] = os.environ["TEST_DATABASE_URL"]

from orchestration.site.settings import *  # noqa: E402, F403
from orchestration.site.settings import DATABASES, HOME  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # The real servers keep FULL.
    DATABASES["default"]["TEST"] = {
        "NAME": str(HOME / "test.sqlite3")
    }  # In memory, locking would not be the real thing.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
