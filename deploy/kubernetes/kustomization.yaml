# docs/operating.md says what to create before `kubectl apply -k deploy/kubernetes`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - worker.yaml

images:
  - name: icu-streams
    newName: registry.example.org/icu-streams
    newTag: 0.1.0

# The generated name changes with the file, so a change of settings restarts the workers in turn.
configMapGenerator:
  - name: icu-streams-settings
    files: [settings.toml]
