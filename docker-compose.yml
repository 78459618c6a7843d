# Needs Docker Compose 2.24 or newer.
# Before the first start:  echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
name: bayesd

x-bayesd: &bayesd
  build: .
  restart: unless-stopped
  init: true
  # Other BAYESD_ settings go in .env too, so that the API and the workers share them.
  env_file:
    - path: .env
      required: false
  environment:
    BAYESD_DATABASE_URL: postgresql://bayesd:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/bayesd
    BAYESD_BROKER_URL: redis://redis:6379/0
  volumes:
    - kernels:/var/cache/bayesd
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  api:
    <<: *bayesd
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${PUBLISH_ON:-127.0.0.1:8000}:8000

  worker:
    <<: *bayesd
    command: [worker]
    stop_grace_period: 1m # time to save the running jobs and hand them back
    healthcheck:
      # The worker can reach its broker.
      test:
        - CMD
        - python
        - -c
        - import os, redis; redis.from_url(os.environ["BAYESD_BROKER_URL"]).ping()
      interval: 30s
      timeout: 10s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: bayesd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_DB: bayesd
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, bayesd]
      interval: 5s

  # Redis only wakes workers, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  database:
  kernels:
