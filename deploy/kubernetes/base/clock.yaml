apiVersion: apps/v1
kind: Deployment
metadata:
  name: clock
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: clock}
  template:
    metadata:
      labels: {app.kubernetes.io/name: clock, app.kubernetes.io/part-of: ebenezer}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: clock}}
      containers:
        - name: clock
          image: ebenezer
          args: [serve, clock]
          envFrom:
            - configMapRef: {name: ebenezer}
          env:
            - name: EBENEZER_DATABASE_URL
              valueFrom: {secretKeyRef: {name: ebenezer, key: EBENEZER_DATABASE_URL}}
            - name: EBENEZER_BROKER_URL
              valueFrom: {secretKeyRef: {name: ebenezer, key: EBENEZER_BROKER_URL}}
          ports: [{name: ops, containerPort: 9090}]
          startupProbe: {httpGet: {path: /healthz, port: ops}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: ops}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: ops}, timeoutSeconds: 5, periodSeconds: 5}
          resources:
            requests: {cpu: 25m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: clock
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: clock}
