# The service, the worker and the Ray nodes. Build it from the repository's root.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends git libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY constraints.txt /source/
# PIP_EXTRA_INDEX_URL can name PyTorch's index of CPU builds, which saves several GB.
ARG PIP_EXTRA_INDEX_URL=""
RUN pip install --no-cache-dir --constraint /source/constraints.txt torch

COPY pyproject.toml README.md LICENSE /source/
COPY siterisk /source/siterisk
COPY training /source/training
COPY serving /source/serving
COPY pipelines /source/pipelines
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[shared]"

COPY infra/images/start.sh /usr/local/bin/start
RUN useradd --uid 10001 --create-home --home-dir /work siterisk
USER 10001
ENV HOME=/work RAY_USAGE_STATS_ENABLED=0 DVC_SITE_CACHE_DIR=/tmp/dvc
# Or the server that Ray's head forks for a client now and then fails to start.
ENV GRPC_ENABLE_FORK_SUPPORT=0
WORKDIR /work
ENTRYPOINT ["start"]
CMD ["siterisk", "serve", "--no-worker", "--host", "0.0.0.0"]
