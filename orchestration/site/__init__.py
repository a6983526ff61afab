"""Settings, URLs, the ASGI and Celery apps, and the process supervisor."""
