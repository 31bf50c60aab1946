# Nothing in or out but DNS, and what the other policies allow. Each overlay opens the way to its servers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-dns
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
# Label your ingress controller's namespace ebenezer/pages=true.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pages
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: coordinator}
  policyTypes: [Ingress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {ebenezer/pages: "true"}}}]
      ports: [{port: 8080}]
---
# Label Prometheus's namespace ebenezer/metrics=true.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: metrics
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: ebenezer}
  policyTypes: [Ingress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {ebenezer/metrics: "true"}}}]
      ports: [{port: 9090}]
---
# Sources, the model, mail, alerts and webhooks, at public addresses. A private one needs a policy of yours.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: internet
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [prices, news, notes, reports, health, webhooks]}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}
