apiVersion: apps/v1
kind: Deployment
metadata:
  name: coordinator
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: coordinator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: coordinator, app.kubernetes.io/part-of: ebenezer}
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
          labelSelector: {matchLabels: {app.kubernetes.io/name: coordinator}}
      containers:
        - name: coordinator
          image: ebenezer
          args: [serve, coordinator]
          envFrom:
            - configMapRef: {name: ebenezer}
          env:
            - name: EBENEZER_DATABASE_URL
              valueFrom: {secretKeyRef: {name: ebenezer, key: EBENEZER_DATABASE_URL}}
            - name: EBENEZER_BROKER_URL
              valueFrom: {secretKeyRef: {name: ebenezer, key: EBENEZER_BROKER_URL}}
            - name: EBENEZER_OWNER_TOKEN
              valueFrom: {secretKeyRef: {name: ebenezer, key: EBENEZER_OWNER_TOKEN}}
          ports: [{name: http, containerPort: 8080}, {name: ops, containerPort: 9090}]
          startupProbe: {httpGet: {path: /healthz, port: ops}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: ops}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: ops}, timeoutSeconds: 5, periodSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            # The largest upload that is allowed may take 1.5 GB to read.
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: coordinator
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: coordinator}
---
apiVersion: v1
kind: Service
metadata:
  name: coordinator
spec:
  selector: {app.kubernetes.io/name: coordinator}
  ports: [{name: http, port: 8080, targetPort: http}]
