# The store, an exchange, the dashboard and two workers on one host. See docs/team.md.
name: greenrail

x-greenrail: &greenrail
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  depends_on:
    store: { condition: service_healthy }
    exchange: { condition: service_completed_successfully }

x-store: &store
  GREENRAIL_STORE: postgres://greenrail:${STORE_PASSWORD:?set STORE_PASSWORD, in letters and digits}@store/greenrail

services:
  store:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: greenrail
      POSTGRES_PASSWORD: ${STORE_PASSWORD}
    volumes: ["store:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, localhost, -U, greenrail]
      interval: 5s

  exchange:
    build: { context: .., dockerfile: deploy/Dockerfile }
    entrypoint: [git, init, --quiet, --bare, /exchange]
    volumes: ["exchange:/exchange"]

  serve:
    <<: *greenrail
    command: [serve, --listen, "0.0.0.0:7245", --token-file, /state/token]
    environment:
      <<: *store
      GIT_AUTHOR_NAME: greenrail
      GIT_AUTHOR_EMAIL: ${COMMIT_EMAIL:-greenrail@example.com}
      GIT_COMMITTER_NAME: greenrail
      GIT_COMMITTER_EMAIL: ${COMMIT_EMAIL:-greenrail@example.com}
    ports: ["127.0.0.1:7245:7245"]
    volumes:
      - ./config.toml:/home/greenrail/.config/greenrail/config.toml:ro
      - exchange:/exchange
      - serve:/state
      - ${CHECKOUT:?set CHECKOUT to a clone of your repository that user 1000 owns}:/repo
    healthcheck:
      test: [CMD, curl, -fsS, "http://localhost:7245/healthz"]

  worker:
    <<: *greenrail
    command: [worker, --slots, "4", --listen, "0.0.0.0:7246"]
    deploy: { replicas: 2 }
    environment:
      <<: *store
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
    # A call may take an hour, and a draining worker sees it through.
    stop_grace_period: 70m
    volumes:
      - ./config.toml:/home/greenrail/.config/greenrail/config.toml:ro
      - exchange:/exchange
      # With no name, so that each replica has a home of its own.
      - /state
    healthcheck:
      test: [CMD, curl, -fsS, "http://localhost:7246/healthz"]

volumes:
  store:
  exchange:
  serve:
