# The shared deployment on Kubernetes. The secret `siterisk` must exist in the namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: siterisk
resources:
  - kubernetes/stores.yaml
  - kubernetes/ray.yaml
  - kubernetes/siterisk.yaml
  - kubernetes/network.yaml
images:
  - { name: siterisk, newTag: 0.1.0 }
  - { name: siterisk-mlflow, newTag: 0.1.0 }
configMapGenerator:
  - name: databases
    files: [images/databases.sql]
  - name: siterisk
    literals:
      - MLFLOW_TRACKING_URI=http://mlflow:5000
      - DVC_REMOTE=s3://siterisk/dvc
  - name: s3
    literals:
      - AWS_ENDPOINT_URL=http://s3:8333
      - AWS_DEFAULT_REGION=us-east-1
      - AWS_ACCESS_KEY_ID=siterisk
patches:
  - path: kubernetes/hardening.yaml
    target: { kind: Deployment|StatefulSet }
