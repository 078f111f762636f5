# Sinan in front of Honcho. Copy .env.example to .env, fill it in, and run: docker compose up -d
# Only Sinan's port is published. Honcho runs without auth, so agents must never reach it directly.
# docker-compose.base.yml lists the variables that each service takes from .env.

x-honcho: &honcho
  extends: { file: docker-compose.base.yml, service: honcho }
  # `upstream` also lets it out to the LLM provider, and to fetch its tokenizer's tables.
  networks: [upstream, storage]
  environment:
    DB_CONNECTION_URI: postgresql+psycopg://honcho:${POSTGRES_PASSWORD:-honcho}@postgres:5432/honcho
    # Without a shared cache the API serves stale summaries and cards for five minutes.
    CACHE_ENABLED: "true"
    CACHE_URL: redis://redis:6379/0

# With the profile `replicas`: see docs/postgres.md.
x-replica: &replica
  extends: { file: docker-compose.base.yml, service: sinan }
  profiles: [replicas]
  environment:
    SINAN_HONCHO__URL: ${SINAN_HONCHO__URL:-http://honcho:8000}
    # They always share this stack's PostgreSQL. A database that .env names is the service sinan's.
    SINAN_DATABASE_URL: postgresql://honcho:${POSTGRES_PASSWORD:-honcho}@postgres:5432/honcho
    SINAN_DATABASE_DIRECT_URL: ""
  networks: [default, upstream, storage]
  depends_on:
    env-check: { condition: service_completed_successfully }
    postgres: { condition: service_healthy }
    deriver: { condition: service_started }

services:
  env-check:
    extends: { file: docker-compose.base.yml, service: env-check }

  sinan:
    extends: { file: docker-compose.base.yml, service: sinan }
    ports:
      - "${PUBLISH_ON:-127.0.0.1:8700}:8700"
    environment:
      SINAN_HONCHO__URL: ${SINAN_HONCHO__URL:-http://honcho:8000}
    volumes:
      - sinan-data:/data
    networks: [default, upstream]
    # It need not wait for Honcho to be healthy: the outbox holds messages until then.
    depends_on:
      env-check: { condition: service_completed_successfully }
      honcho: { condition: service_started }

  sinan-a:
    <<: *replica
    ports: ["127.0.0.1:8701:8700"]

  sinan-b:
    <<: *replica
    ports: ["127.0.0.1:8702:8700"]

  honcho:
    <<: *honcho
    entrypoint: ["sh", "docker/entrypoint.sh"] # migrates first, which the default does not
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')
      interval: 5s
      timeout: 5s
      start_period: 120s
    depends_on:
      env-check: { condition: service_completed_successfully }
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  deriver:
    <<: *honcho
    entrypoint: ["python", "-m", "src.deriver"]
    depends_on:
      honcho: { condition: service_healthy }

  postgres:
    image: pgvector/pgvector:pg15
    restart: unless-stopped
    command: ["postgres", "-c", "max_connections=200"]
    environment:
      POSTGRES_USER: honcho
      POSTGRES_DB: honcho
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-honcho}
    volumes:
      - honcho-data:/var/lib/postgresql/data
    networks: [storage]
    healthcheck:
      # Over TCP, since the server that first sets up the data folder listens on a socket only.
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "honcho"]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8.2
    restart: unless-stopped
    command: ["redis-server", "--save", ""] # only a cache
    networks: [storage]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s

networks:
  default:
  upstream:
  storage:
    internal: true

volumes:
  sinan-data:
  honcho-data:
