# Settings come from a file named .env beside this one: see docs/guides/operators.md.
name: labeler

x-service: &service
  build: &build
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-background-service: &background-service
  <<: *service
  build:
    <<: *build
    target: background

x-database-client: &database-client
  LABELER_DATABASE_URL: postgresql://labeler@database:5432/labeler
  # Outside the URL, so that no character in it needs escaping.
  PGPASSWORD: &password ${LABELER_DATABASE_PASSWORD:?give it a random value in docker/.env}

x-language-model: &language-model
  LABELER_LLM_URL: ${LABELER_LLM_URL:-}
  LABELER_LLM_MODEL: ${LABELER_LLM_MODEL:-}
  LABELER_LLM_OPTIONS: ${LABELER_LLM_OPTIONS:-}

# The worker sends webhooks and renews sign-ons, with secrets that the key encrypts.
x-webhooks-and-sign-on: &webhooks-and-sign-on
  LABELER_SECRET_KEY: ${LABELER_SECRET_KEY:?give it a random value in docker/.env}
  LABELER_WEBHOOK_URLS: ${LABELER_WEBHOOK_URLS:-}
  LABELER_OIDC_ISSUER: ${LABELER_OIDC_ISSUER:-}
  LABELER_OIDC_CLIENT_ID: ${LABELER_OIDC_CLIENT_ID:-}
  LABELER_OIDC_CLIENT_SECRET: ${LABELER_OIDC_CLIENT_SECRET:-}
  LABELER_OIDC_DOMAINS: ${LABELER_OIDC_DOMAINS:-}
  LABELER_OIDC_GROUPS: ${LABELER_OIDC_GROUPS:-}
  LABELER_OIDC_MANAGERS: ${LABELER_OIDC_MANAGERS:-}
  LABELER_OIDC_VIEWERS: ${LABELER_OIDC_VIEWERS:-}
  LABELER_OIDC_PASSWORDS: ${LABELER_OIDC_PASSWORDS:-}
  LABELER_OIDC_MINUTES: ${LABELER_OIDC_MINUTES:-}
  LABELER_OIDC_SCOPES: ${LABELER_OIDC_SCOPES:-}
  LABELER_OIDC_GROUPS_CLAIM: ${LABELER_OIDC_GROUPS_CLAIM:-}
  LABELER_OIDC_VERIFIED_CLAIM: ${LABELER_OIDC_VERIFIED_CLAIM:-}

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: labeler
      POSTGRES_DB: labeler
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, labeler]
      interval: 5s
      start_period: 60s

  web:
    <<: *service
    command: [labeler, serve, --no-worker]
    environment:
      <<: [*database-client, *language-model, *webhooks-and-sign-on]
      LABELER_URL: ${LABELER_URL:-http://127.0.0.1:8000}
      LABELER_PROXIES: ${LABELER_PROXIES:-0}
    ports: ["${LABELER_PUBLISH:-127.0.0.1:8000}:8000"]
    depends_on: &after-database
      database:
        condition: service_healthy

  worker:
    <<: *background-service
    command: [labeler, worker]
    environment:
      <<: [*database-client, *language-model, *webhooks-and-sign-on]
      LABELER_LLM_KEY: ${LABELER_LLM_KEY:-}
      LABELER_LLM_PARALLEL: ${LABELER_LLM_PARALLEL:-}
      LABELER_LLM_TIMEOUT: ${LABELER_LLM_TIMEOUT:-}
      LABELER_SCHEDULER: ${LABELER_SCHEDULER:-}
      LABELER_LANES: ${LABELER_LANES:-}
      LABELER_MAX_SECONDS: ${LABELER_MAX_SECONDS:-}
      LABELER_MAX_MEGABYTES: ${LABELER_MAX_MEGABYTES:-}
    networks: [default, cluster]
    depends_on: *after-database

  # Dask runs whatever code reaches it, so it has a closed network of its own and no secret.
  dask-scheduler:
    <<: *background-service
    profiles: [dask]
    command: [dask, scheduler, --host, "tcp://dask-scheduler:8786", --no-dashboard]
    networks: [cluster]

  dask-worker:
    <<: *background-service
    profiles: [dask]
    # One thread in each process, because labeler's caps on time and memory act on a whole process.
    # Dask's own memory limit, a core's share of the machine, would end tasks within their cap.
    command:
      - dask
      - worker
      - tcp://dask-scheduler:8786
      - --nworkers=2
      - --nthreads=1
      - --memory-limit=0
      - --no-dashboard
    networks: [cluster]
    depends_on: [dask-scheduler]

networks:
  cluster:
    internal: true

volumes:
  database:
