name: cyclegate

x-part: &part
  build: { context: .., dockerfile: docker/Dockerfile }
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [inside, outside]
  env_file: [.env]
  environment:
    CYCLEGATE_BASE_URL: ${CYCLEGATE_BASE_URL:?Copy example.env to .env, and fill it in}
    CYCLEGATE_SECRET_KEY: ${CYCLEGATE_SECRET_KEY:?Set it in .env}
    CYCLEGATE_SANDBOX: full
    CYCLEGATE_HEALTH_FILE: /tmp/cyclegate-healthy
    # The port is published on the host's loopback alone, so only your proxy can reach it.
    CYCLEGATE_TRUSTED_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
    DATABASE_URL: postgres://cyclegate:${POSTGRES_PASSWORD:?Set it in .env}@postgres/cyclegate
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
    STORAGE_URL: ${STORAGE_URL:-file:///storage}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD-SHELL, 'test -n "$$(find "$$CYCLEGATE_HEALTH_FILE" -mmin -1)"']
    interval: 15s
    start_period: 60s

services:
  web:
    <<: *part
    command: [serve, --only, web, --host, 0.0.0.0, --web-processes, "2"]
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["web:/data", "storage:/storage"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8470/healthz"]
      interval: 15s
      start_period: 60s

  desk:
    <<: *part
    command: [serve, --only, desk]
    volumes: ["desk:/data", "storage:/storage"]

  checks:
    <<: *part
    command: [serve, --only, checks]
    volumes: ["checks:/data", "storage:/storage"]
    # Docker's default profiles forbid the namespaces from which each run's own sandbox is made.
    security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

  scheduler:
    <<: *part
    command: [serve, --only, scheduler]
    networks: [inside]
    volumes: ["scheduler:/data", "storage:/storage"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    networks: [inside]
    environment:
      POSTGRES_USER: cyclegate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cyclegate]
      interval: 5s
      start_period: 30s

  redis:
    image: redis:7
    restart: unless-stopped
    # It needs no volume: the database is the truth, and whatever Redis forgets is sent again.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    networks: [inside]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

networks:
  inside: { internal: true }
  outside: {}

volumes:
  web: {}
  desk: {}
  checks: {}
  scheduler: {}
  storage: {}
  postgres: {}
