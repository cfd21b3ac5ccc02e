# A small installation to try, with the dashboard at http://127.0.0.1:7568:
#
#   docker compose up --build --detach
#   docker compose exec dashboard slotwise enqueue echo '{"hello": "gpu"}' --resource gpu=1 --wait
name: slotwise

x-slotwise: &slotwise
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  environment:
    DATABASE_URL: postgres://slotwise@postgres/slotwise
    PGPASSWORD: ${POSTGRES_PASSWORD:-slotwise}

x-service: &service
  <<: *slotwise
  restart: unless-stopped
  # A worker's --grace-period and --kill-after, and 10 seconds to hand back its jobs.
  stop_grace_period: 50s
  depends_on:
    migrate: { condition: service_completed_successfully }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: slotwise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-slotwise}
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=slotwise]
      interval: 2s
      retries: 30

  migrate:
    <<: *slotwise
    command: [migrate]
    depends_on:
      postgres: { condition: service_healthy }

  scheduler:
    <<: *service
    command: [scheduler]
    deploy: { replicas: 2 }

  # Both workers answer a job with its payload.
  cpu-worker:
    <<: *service
    command: [worker, --name=cpu-1, --kind=echo, --slots=8, --label=zone=a, --resource=memory=4Gi, --kill-after=30s, --, cat]

  # It only declares the devices, and needs none.
  gpu-worker:
    <<: *service
    command: [worker, --name=gpu-1, --kind=echo, --slots=2, --label=zone=b, --label=vram=80, "--device=gpu=0,1",
      --kill-after=30s, --, cat]

  dashboard:
    <<: *service
    command: [dashboard, "--listen=0.0.0.0:7568"]
    ports: ["127.0.0.1:${DASHBOARD_PORT:-7568}:7568"]

volumes:
  postgres:
