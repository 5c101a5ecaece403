# From the repository's root: docker build -f deploy/Dockerfile -t icu-streams:0.1.0 .
FROM python:3.13.7-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.txt README.md LICENSE ./
COPY streams streams
# As constraints, the pins fix each version and bring in none of the development tools.
RUN python -m venv /opt/icu-streams \
    && /opt/icu-streams/bin/pip install --no-cache-dir --constraint requirements.txt .

FROM python:3.13.7-slim-bookworm
COPY --from=build /opt/icu-streams /opt/icu-streams
# Kernels are compiled for the CPU that they run on, so their cache is not built into the image.
# /tmp is the only folder that must be writable.
ENV PATH=/opt/icu-streams/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    ICU_STREAMS_METRICS_HOST=0.0.0.0 \
    ICU_STREAMS_METRICS_PORT=9464
RUN useradd --uid 10001 --no-create-home --home-dir /tmp icu-streams
USER 10001
WORKDIR /tmp
EXPOSE 9464
ENTRYPOINT ["icu-streams"]
CMD ["worker"]
