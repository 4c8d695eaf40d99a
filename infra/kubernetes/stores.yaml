# A managed PostgreSQL or S3 can stand in for the first two.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: postgres }
spec:
  replicas: 1
  serviceName: postgres
  selector: { matchLabels: { app: postgres } }
  template:
    metadata: { labels: { app: postgres } }
    spec:
      securityContext: { runAsUser: 999, fsGroup: 999 }
      volumes:
        - { name: sockets, emptyDir: {} }
        - { name: databases, configMap: { name: databases } }
      containers:
        - name: postgres
          image: postgres:18
          env:
            - { name: POSTGRES_USER, value: siterisk }
            - name: POSTGRES_PASSWORD
              valueFrom: { secretKeyRef: { name: siterisk, key: postgres-password } }
          volumeMounts:
            - { name: data, mountPath: /var/lib/postgresql }
            - { name: sockets, mountPath: /var/run/postgresql }
            - { name: databases, mountPath: /docker-entrypoint-initdb.d }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
          startupProbe: { exec: { command: [pg_isready, -h, 127.0.0.1] }, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 60 }
          readinessProbe: { exec: { command: [pg_isready, -h, 127.0.0.1] }, timeoutSeconds: 5 }
          livenessProbe: { exec: { command: [pg_isready, -h, 127.0.0.1] }, timeoutSeconds: 5, failureThreshold: 6 }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 20Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: postgres }
spec:
  selector: { app: postgres }
  ports: [{ port: 5432 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: s3 }
spec:
  replicas: 1
  serviceName: s3
  selector: { matchLabels: { app: s3 } }
  template:
    metadata: { labels: { app: s3 } }
    spec:
      securityContext: { runAsUser: 1000, fsGroup: 1000 }
      volumes: []
      containers:
        - name: s3
          image: chrislusf/seaweedfs:4.18
          # Only the S3 port asks for a key, so the others stay on loopback.
          args: [server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
          envFrom: [configMapRef: { name: s3 }]
          env:
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: { secretKeyRef: { name: siterisk, key: s3-secret } }
          volumeMounts:
            - { name: data, mountPath: /data }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 2Gi }
          startupProbe: { httpGet: { path: /status, port: 8333 }, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 60 }
          readinessProbe: { httpGet: { path: /status, port: 8333 }, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { path: /status, port: 8333 }, timeoutSeconds: 5, failureThreshold: 6 }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 100Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: s3 }
spec:
  selector: { app: s3 }
  ports: [{ port: 8333 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: mlflow }
spec:
  replicas: 1
  selector: { matchLabels: { app: mlflow } }
  template:
    metadata: { labels: { app: mlflow } }
    spec:
      securityContext: { runAsUser: 10001, fsGroup: 10001 }
      volumes: []
      containers:
        - name: mlflow
          image: siterisk-mlflow
          envFrom: [configMapRef: { name: s3 }]
          env:
            - name: POSTGRES_PASSWORD
              valueFrom: { secretKeyRef: { name: siterisk, key: postgres-password } }
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: { secretKeyRef: { name: siterisk, key: s3-secret } }
            - name: MLFLOW_BACKEND_STORE_URI
              value: postgresql+psycopg://siterisk:$(POSTGRES_PASSWORD)@postgres/mlflow
            - { name: MLFLOW_ARTIFACTS_DESTINATION, value: "s3://siterisk/mlflow" }
            - { name: MLFLOW_SERVER_ALLOWED_HOSTS, value: "mlflow:5000,127.0.0.1:5000,localhost:5000" }
          volumeMounts: []
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 2Gi }
          startupProbe: { httpGet: { path: /health, port: 5000 }, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 60 }
          readinessProbe: { httpGet: { path: /health, port: 5000 }, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { path: /health, port: 5000 }, timeoutSeconds: 5, failureThreshold: 6 }
---
apiVersion: v1
kind: Service
metadata: { name: mlflow }
spec:
  selector: { app: mlflow }
  ports: [{ port: 5000 }]
