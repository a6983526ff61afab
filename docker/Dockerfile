# Build from the repository's root: docker build -f docker/Dockerfile .
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir 'uv>=0.9'
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/cyclegate uv sync --frozen --no-dev --no-editable --extra s3

FROM python:3.11-slim-bookworm
# Checks run with what the image has. Extend it with your projects' toolchains.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates chromium curl fonts-inter git make openssh-client util-linux \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home cyclegate \
    && install -d -o cyclegate -m 700 /data /storage
COPY --from=build /opt/cyclegate /opt/cyclegate
# Only the command goes on PATH, so that a project's `python` is never ours.
RUN ln -s /opt/cyclegate/bin/cyclegate /usr/local/bin/cyclegate
ENV CYCLEGATE_HOME=/data
USER 10001
WORKDIR /data
EXPOSE 8470
ENTRYPOINT ["cyclegate"]
CMD ["serve", "--host", "0.0.0.0"]
