# Applied to every workload.
- { op: add, path: /spec/template/spec/automountServiceAccountToken, value: false }
# Otherwise each Service becomes variables, such as MLFLOW_PORT, that the programs misread.
- { op: add, path: /spec/template/spec/enableServiceLinks, value: false }
- { op: add, path: /spec/template/spec/securityContext/runAsNonRoot, value: true }
- { op: add, path: /spec/template/spec/securityContext/seccompProfile, value: { type: RuntimeDefault } }
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: { drop: [ALL] }
- { op: add, path: /spec/template/spec/volumes/-, value: { name: tmp, emptyDir: {} } }
- { op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: { name: tmp, mountPath: /tmp } }
