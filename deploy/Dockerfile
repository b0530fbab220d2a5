# One image for the scheduler, the workers and the job. From the repository's root:
#   docker build -f deploy/Dockerfile -t electorate:0.1.0 .

# The constraints were resolved for this Python.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN python -m venv /opt/electorate
WORKDIR /source
COPY deploy/constraints.txt pyproject.toml README.md ./
COPY cluster cluster
COPY jobs jobs
COPY kernels kernels
COPY package package
RUN /opt/electorate/bin/pip install --no-cache-dir --constraint constraints.txt ".[geo]"

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp electorate
COPY --from=build /opt/electorate /opt/electorate
# Only /tmp needs to be writable.
ENV PATH=/opt/electorate/bin:$PATH HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba PYTHONUNBUFFERED=1
WORKDIR /tmp
# Kubernetes can check runAsNonRoot only against a number.
USER 10001:10001
CMD ["electorate", "--help"]
