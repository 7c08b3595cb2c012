# Opens the query API to the cluster, as the Service treeline-api. The Secret needs an entry api-key: see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
configMapGenerator:
  - name: treeline
    behavior: merge
    literals:
      - TREELINE_API_ADDR=:8081
      - TREELINE_API_KEY_FILE=/secrets/api-key
patches:
  - target:
      kind: StatefulSet|Deployment
      name: treeline
    # A member that stops goes on answering until the Service has let go of it. This needs Kubernetes 1.30.
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/lifecycle
        value: {preStop: {sleep: {seconds: 5}}}
      - op: add
        path: /spec/template/spec/containers/0/ports/-
        value: {name: api, containerPort: 8081}
