apiVersion: apps/v1
kind: Deployment
metadata:
  name: webhooks
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: webhooks}
  template:
    metadata:
      labels: {app.kubernetes.io/name: webhooks, app.kubernetes.io/part-of: ebenezer}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: webhooks
          image: ebenezer
          args: [serve, webhooks]
          envFrom:
            - configMapRef: {name: ebenezer}
            # The EBENEZER_SECRET_* variables that your http steps name.
            - secretRef: {name: ebenezer-webhooks, optional: true}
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
  name: webhooks
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: webhooks}
