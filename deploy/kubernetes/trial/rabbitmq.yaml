apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rabbitmq
spec:
  serviceName: rabbitmq
  selector:
    matchLabels: {app.kubernetes.io/name: rabbitmq}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rabbitmq, app.kubernetes.io/component: server}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 100
        runAsGroup: 101
        fsGroup: 101
        # Both servers refuse files that have been opened to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rabbitmq
          image: rabbitmq:4.3-management-alpine
          env:
            - {name: RABBITMQ_DEFAULT_USER, value: ebenezer}
            - name: RABBITMQ_DEFAULT_PASS
              valueFrom: {secretKeyRef: {name: ebenezer, key: RABBITMQ_DEFAULT_PASS}}
          readinessProbe: {tcpSocket: {port: 5672}, periodSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /var/lib/rabbitmq/mnesia}
            - {name: config, mountPath: /etc/rabbitmq/conf.d/20-ebenezer.conf, subPath: rabbitmq.conf}
      volumes: [{name: config, configMap: {name: rabbitmq}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 2Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: rabbitmq
spec:
  selector: {app.kubernetes.io/name: rabbitmq}
  ports: [{name: amqp, port: 5672}, {name: console, port: 15672}]
