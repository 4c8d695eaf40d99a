# The shared deployment on one host. Its three secrets come from the environment.
name: siterisk

x-hardened: &hardened
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-siterisk: &siterisk
  <<: *hardened
  image: siterisk:0.1.0
  build: { context: .., dockerfile: infra/images/Dockerfile }
  init: true

x-s3: &s3
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_ACCESS_KEY_ID: siterisk
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?Set S3_SECRET}

x-stores: &stores
  SITERISK_DATABASE_URL: postgresql://siterisk:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}@postgres/siterisk
  MLFLOW_TRACKING_URI: http://mlflow:5000
  DVC_REMOTE: s3://siterisk/dvc

x-ray: &ray
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_TOKEN:?Set RAY_TOKEN}

services:
  postgres:
    <<: *hardened
    image: postgres:18
    user: postgres
    environment:
      POSTGRES_USER: siterisk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql
      - ./images/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    ports: ["127.0.0.1:5432:5432"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, siterisk]
      interval: 5s

  s3:
    <<: *hardened
    image: chrislusf/seaweedfs:4.18
    user: "1000"
    # Only the S3 port asks for a key, so the others stay on loopback.
    command: server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *s3
    volumes: [s3:/data]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      test: [CMD, wget, --quiet, --output-document, /dev/null, "http://127.0.0.1:8333/status"]
      interval: 5s
      start_period: 60s

  mlflow:
    <<: *hardened
    image: siterisk-mlflow:0.1.0
    build: { context: .., dockerfile: infra/images/Dockerfile.mlflow }
    environment:
      <<: *s3
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg://siterisk:${POSTGRES_PASSWORD}@postgres/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: s3://siterisk/mlflow
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,127.0.0.1:5000,localhost:5000
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      postgres: { condition: service_healthy }
      s3: { condition: service_healthy }

  ray-head:
    <<: *siterisk
    command: ray start --block --head --port 6379 --ray-client-server-port 10001 --include-dashboard false
    environment: *ray
    shm_size: 2gb
    ports: ["127.0.0.1:10001:10001"]

  ray-node:
    <<: *siterisk
    command: ray start --block --address ray-head:6379
    environment: *ray
    shm_size: 2gb
    depends_on: [ray-head]

  service:
    <<: *siterisk
    environment: *stores
    deploy: { replicas: 2 }
    ports: ["127.0.0.1:3000-3001:3000"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:3000/readyz').raise_for_status()"]
      interval: 10s
      start_period: 120s
    depends_on:
      postgres: { condition: service_healthy }

  worker:
    <<: *siterisk
    command: siterisk worker
    environment:
      <<: [*stores, *s3, *ray]
      RAY_ADDRESS: ray://ray-head:10001
    depends_on:
      postgres: { condition: service_healthy }

volumes:
  postgres:
  s3:
