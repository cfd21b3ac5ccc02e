import os
from typing import Any

from psycopg.conninfo import conninfo_to_dict


def database_at(url: str) -> dict[str, Any]:
    parts = conninfo_to_dict(url)
    return {
        "NAME": parts.get("dbname"),
        "HOST": parts.get("host"),
        "PORT": parts.get("port"),
        "USER": parts.get("user"),
    }


DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", **database_at(os.environ.get("SITE_DATABASE", ""))}}
TASKS = {
    "default": {"BACKEND": "slotwise.django.Backend", "QUEUES": ["default", "mail"]},
    "retrying": {"BACKEND": "slotwise.django.Backend", "OPTIONS": {"max_attempts": 2, "retry_delay": 0}},
}
USE_TZ = True
