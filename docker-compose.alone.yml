# Sinan alone, on SQLite. Run: docker compose -f docker-compose.alone.yml up -d
# Settings come from .env, if there is one: see .env.example.

services:
  env-check:
    extends: { file: docker-compose.base.yml, service: env-check }
    command: ["--alone"]

  sinan:
    extends: { file: docker-compose.base.yml, service: sinan }
    ports:
      - "${PUBLISH_ON:-127.0.0.1:8700}:8700"
    volumes:
      - sinan-data:/data
    depends_on:
      env-check: { condition: service_completed_successfully }

volumes:
  sinan-data:
