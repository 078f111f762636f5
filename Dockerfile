FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY migrations migrations
COPY src src
RUN python -m venv /opt/sinan && /opt/sinan/bin/pip install --no-cache-dir '.[postgres]'

FROM python:3.12-slim
RUN useradd --uid 10001 --no-create-home sinan && install -d -o sinan -m 700 /data
COPY --from=build /opt/sinan /opt/sinan
# SQLite rewrites the store through a temporary file, which belongs on the same volume.
ENV PATH=/opt/sinan/bin:$PATH \
    SINAN_HOST=0.0.0.0 \
    SINAN_DATA_DIR=/data \
    SQLITE_TMPDIR=/data
USER 10001
VOLUME /data
EXPOSE 8700
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('SINAN_PORT', 8700))); c.request('GET', '/ready'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["sinan"]
CMD ["serve"]
