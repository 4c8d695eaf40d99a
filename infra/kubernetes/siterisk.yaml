apiVersion: apps/v1
kind: Deployment
metadata: { name: service }
spec:
  replicas: 2
  selector: { matchLabels: { app: service } }
  template:
    metadata: { labels: { app: service } }
    spec:
      securityContext: { runAsUser: 10001, fsGroup: 10001 }
      volumes:
        - { name: work, emptyDir: {} }
      containers:
        - name: service
          image: siterisk
          envFrom: [configMapRef: { name: siterisk }]
          env:
            - name: POSTGRES_PASSWORD
              valueFrom: { secretKeyRef: { name: siterisk, key: postgres-password } }
            - name: SITERISK_DATABASE_URL
              value: postgresql://siterisk:$(POSTGRES_PASSWORD)@postgres/siterisk
          volumeMounts:
            - { name: work, mountPath: /work }
          resources:
            requests: { cpu: 1, memory: 1536Mi }
            limits: { memory: 3Gi }
          startupProbe: { httpGet: { path: /readyz, port: 3000 }, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 60 }
          readinessProbe: { httpGet: { path: /readyz, port: 3000 }, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { path: /livez, port: 3000 }, timeoutSeconds: 5, failureThreshold: 6 }
          # Until the Service has stopped sending to it.
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } }
---
apiVersion: v1
kind: Service
metadata: { name: service }
spec:
  selector: { app: service }
  ports: [{ port: 3000 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: service }
spec:
  minAvailable: 1
  selector: { matchLabels: { app: service } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: worker }
spec:
  replicas: 1
  selector: { matchLabels: { app: worker } }
  template:
    metadata: { labels: { app: worker } }
    spec:
      securityContext: { runAsUser: 10001, fsGroup: 10001 }
      volumes:
        - { name: work, emptyDir: {} }
      containers:
        - name: worker
          image: siterisk
          args: [siterisk, worker]
          envFrom: [configMapRef: { name: siterisk }, configMapRef: { name: s3 }]
          env:
            - name: POSTGRES_PASSWORD
              valueFrom: { secretKeyRef: { name: siterisk, key: postgres-password } }
            - name: SITERISK_DATABASE_URL
              value: postgresql://siterisk:$(POSTGRES_PASSWORD)@postgres/siterisk
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: { secretKeyRef: { name: siterisk, key: s3-secret } }
            - { name: RAY_AUTH_MODE, value: token }
            - name: RAY_AUTH_TOKEN
              valueFrom: { secretKeyRef: { name: siterisk, key: ray-token } }
            - { name: RAY_ADDRESS, value: "ray://ray-head:10001" }
          volumeMounts:
            - { name: work, mountPath: /work }
          resources:
            requests: { cpu: 2, memory: 4Gi }
            limits: { memory: 8Gi }
          livenessProbe:
            exec: { command: [sh, -c, "find /work/workspace/.siterisk/heartbeat -mmin -2 | grep -q ."] }
            initialDelaySeconds: 120
            periodSeconds: 30
