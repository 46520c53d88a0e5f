# `docker compose up` starts one server and its training worker, on SQLite and CPUs.
# `docker compose --profile gpu up gpu` starts one server in their place, on an NVIDIA GPU.
# `docker compose --profile cluster up replica cluster-worker` starts replicas on PostgreSQL.
name: mien

x-confined: &confined
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *confined
  build: { context: ., dockerfile: docker/Dockerfile, target: server }

x-worker: &worker
  <<: *confined
  build: { context: ., dockerfile: docker/Dockerfile, target: worker }

# Every process reads its settings from .env, if there is one.
x-settings: &settings
  env_file: [{ path: .env, required: false }]

x-alone: &alone
  <<: *settings
  environment:
    MIEN_API_KEY: ${MIEN_API_KEY:-}
  ports: ["127.0.0.1:8000:8000"]
  volumes: ["data:/data"]

x-cluster: &cluster
  <<: *settings
  profiles: [cluster]
  environment:
    MIEN_API_KEY: ${MIEN_API_KEY:-}
    MIEN_DATABASE_URL: postgresql://mien@postgres/mien
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
  depends_on:
    postgres: { condition: service_healthy }
    proxy: { condition: service_started }

services:
  mien:
    <<: [*server, *alone]

  worker:
    <<: [*worker, *settings]
    volumes: ["data:/data"]
    depends_on:
      mien: { condition: service_healthy }

  gpu:
    <<: [*confined, *alone]
    profiles: [gpu]
    build: { context: ., dockerfile: docker/Dockerfile, target: gpu }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  replica:
    <<: [*server, *cluster]
    deploy: { replicas: 2 }

  cluster-worker:
    <<: [*worker, *cluster]

  proxy:
    <<: *confined
    profiles: [cluster]
    image: haproxy:3.2
    ports: ["127.0.0.1:8001:8000"]
    volumes: ["./docker/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]

  postgres:
    profiles: [cluster]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mien
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-} # it refuses to start without one
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "mien"]
      interval: 5s
    volumes: ["postgres:/var/lib/postgresql/data"]

volumes:
  data:
  postgres:
