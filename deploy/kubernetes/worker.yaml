apiVersion: apps/v1
kind: Deployment
metadata:
  name: icu-streams-worker
  labels: &labels
    app.kubernetes.io/name: icu-streams
    app.kubernetes.io/component: worker
spec:
  # State is in Kafka, so a pod needs no identity and no disk.
  replicas: 2
  minReadySeconds: 15
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      # Or a Service named icu-streams-* would set ICU_STREAMS_* variables, which are settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: worker
          image: icu-streams
          args: [worker]
          env:
            - {name: ICU_STREAMS_CONFIG, value: /settings/settings.toml}
          ports:
            - {name: metrics, containerPort: 9464}
          # Kernels are compiled before the port opens.
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          # Neither probe looks at the feeds: no restart brings a dead feed back.
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            # Scoring uses one core. The second keeps Kafka's threads from being throttled.
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /settings, readOnly: true}
            - {name: models, mountPath: /models, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: icu-streams-settings}
        - name: models
          configMap: {name: icu-streams-models}
        - name: secrets
          secret: {secretName: icu-streams-kafka, defaultMode: 288} # 0440
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
---
# A DNS name with an address for each worker, for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: icu-streams-worker
  labels: &labels
    app.kubernetes.io/name: icu-streams
    app.kubernetes.io/component: worker
spec:
  clusterIP: None
  # A worker that is not ready is the one most worth scraping.
  publishNotReadyAddresses: true
  selector: *labels
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: icu-streams-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: icu-streams
      app.kubernetes.io/component: worker
