# `docker compose up` starts one server and its training worker, on SQLite.
# `docker compose --profile cluster up replica cluster-worker` starts two replicas on PostgreSQL.
name: mien

x-server: &server
  build: { context: ., dockerfile: docker/Dockerfile }
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *server
  build: { context: ., dockerfile: docker/Dockerfile, args: { EXTRAS: "postgres,train" } }
  command: worker
  healthcheck: { disable: true }

x-cluster: &cluster
  profiles: [cluster]
  environment:
    MIEN_API_KEY: ${MIEN_API_KEY:-}
    MIEN_DATABASE_URL: postgresql://mien@postgres/mien
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
  depends_on:
    postgres: { condition: service_healthy }

services:
  mien:
    <<: *server
    environment:
      MIEN_API_KEY: ${MIEN_API_KEY:-}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]

  worker:
    <<: *worker
    volumes: ["data:/data"]
    depends_on:
      mien: { condition: service_healthy }

  replica:
    <<: [*server, *cluster]
    deploy: { replicas: 2 }
    ports: ["127.0.0.1:8001-8002:8000"]

  cluster-worker:
    <<: [*worker, *cluster]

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
