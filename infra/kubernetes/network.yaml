# MLflow asks for no key, so only the service is open to other namespaces.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: within-the-namespace }
spec:
  podSelector: {}
  ingress:
    - from: [podSelector: {}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: service-from-anywhere }
spec:
  podSelector: { matchLabels: { app: service } }
  ingress:
    - ports: [port: 3000]
