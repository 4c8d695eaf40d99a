apiVersion: apps/v1
kind: Deployment
metadata: { name: ray-head }
spec:
  replicas: 1
  selector: { matchLabels: { app: ray-head } }
  template:
    metadata: { labels: { app: ray-head } }
    spec:
      securityContext: { runAsUser: 10001, fsGroup: 10001 }
      volumes:
        - { name: work, emptyDir: {} }
        - { name: shm, emptyDir: { medium: Memory, sizeLimit: 2Gi } }
      containers:
        - name: ray-head
          image: siterisk
          args:
            [ray, start, --block, --head, --port=6379, --ray-client-server-port=10001,
             --include-dashboard=false, --num-cpus=2]
          env:
            - { name: RAY_AUTH_MODE, value: token }
            - name: RAY_AUTH_TOKEN
              valueFrom: { secretKeyRef: { name: siterisk, key: ray-token } }
          volumeMounts:
            - { name: work, mountPath: /work }
            - { name: shm, mountPath: /dev/shm }
          resources:
            requests: { cpu: 2, memory: 8Gi }
            limits: { memory: 8Gi }
          startupProbe: { tcpSocket: { port: 6379 }, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 60 }
          readinessProbe: { tcpSocket: { port: 6379 }, timeoutSeconds: 5 }
          livenessProbe: { tcpSocket: { port: 6379 }, timeoutSeconds: 5, failureThreshold: 6 }
---
apiVersion: v1
kind: Service
metadata: { name: ray-head }
spec:
  clusterIP: None # its nodes use many ports
  publishNotReadyAddresses: true
  selector: { app: ray-head }
  ports: [{ port: 10001 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: ray-node }
spec:
  replicas: 1
  selector: { matchLabels: { app: ray-node } }
  template:
    metadata: { labels: { app: ray-node } }
    spec:
      securityContext: { runAsUser: 10001, fsGroup: 10001 }
      volumes:
        - { name: work, emptyDir: {} }
        - { name: shm, emptyDir: { medium: Memory, sizeLimit: 2Gi } }
      containers:
        - name: ray-node
          image: siterisk
          args: [ray, start, --block, "--address=ray-head:6379", --node-manager-port=6380, --num-cpus=2]
          env:
            - { name: RAY_AUTH_MODE, value: token }
            - name: RAY_AUTH_TOKEN
              valueFrom: { secretKeyRef: { name: siterisk, key: ray-token } }
          volumeMounts:
            - { name: work, mountPath: /work }
            - { name: shm, mountPath: /dev/shm }
          resources:
            requests: { cpu: 2, memory: 8Gi }
            limits: { memory: 8Gi }
          startupProbe: { tcpSocket: { port: 6380 }, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 60 }
          readinessProbe: { tcpSocket: { port: 6380 }, timeoutSeconds: 5 }
          livenessProbe: { tcpSocket: { port: 6380 }, timeoutSeconds: 5, failureThreshold: 6 }
