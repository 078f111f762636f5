FROM python:3.12-slim AS build
# With `postgres,models` the image can run the embedder and the entailment model itself.
ARG EXTRAS=postgres
# An index that has torch's CPU build, which is several gigabytes smaller.
ARG TORCH_INDEX_URL=
RUN python -m venv /opt/sinan
RUN [ -z "$TORCH_INDEX_URL" ] || \
    /opt/sinan/bin/pip install --no-cache-dir --index-url "$TORCH_INDEX_URL" torch
WORKDIR /source
COPY pyproject.toml README.md ./
COPY migrations migrations
COPY src src
RUN /opt/sinan/bin/pip install --no-cache-dir ".[$EXTRAS]"
COPY docker/check_env.py /opt/sinan/

FROM python:3.12-slim
RUN useradd --uid 10001 --no-create-home sinan && install -d -o sinan -m 700 /data
COPY --from=build /opt/sinan /opt/sinan
# SQLite rewrites the store through a temporary file, which belongs on the same volume.
# Models are kept there too, so that a new container does not fetch them again.
ENV PATH=/opt/sinan/bin:$PATH \
    SINAN_HOST=0.0.0.0 \
    SINAN_DATA_DIR=/data \
    SQLITE_TMPDIR=/data \
    XDG_CACHE_HOME=/data/cache
USER 10001
VOLUME /data
EXPOSE 8700
# The first start with models downloads and converts them.
HEALTHCHECK --interval=10s --timeout=5s --start-period=15m \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('SINAN_PORT', 8700))); c.request('GET', '/ready'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["sinan"]
CMD ["serve"]
