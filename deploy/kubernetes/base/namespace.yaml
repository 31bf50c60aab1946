apiVersion: v1
kind: Namespace
metadata:
  name: ebenezer
  labels: {pod-security.kubernetes.io/enforce: restricted}
