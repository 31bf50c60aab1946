# The usual ports of PostgreSQL, PgBouncer and RabbitMQ, anywhere. Add `to:` to name your servers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-servers
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: ebenezer}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5432}, {port: 6432}, {port: 5671}, {port: 5672}]
