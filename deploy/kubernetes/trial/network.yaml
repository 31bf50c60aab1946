apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-servers
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: ebenezer}
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchLabels: {app.kubernetes.io/component: server}}}]
      ports: [{port: 5432}, {port: 5672}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: servers
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: server}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/part-of: ebenezer}}}]
      ports: [{port: 5432}, {port: 5672}]
