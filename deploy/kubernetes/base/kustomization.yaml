apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - network.yaml
  - clock.yaml
  - coordinator.yaml
  - prices.yaml
  - news.yaml
  - notes.yaml
  - reports.yaml
  - health.yaml
  - webhooks.yaml
configMapGenerator:
  - name: ebenezer
    literals:
      - TZ=Asia/Kolkata
      - EBENEZER_ADDR=0.0.0.0:8080
      - EBENEZER_OPS_ADDR=0.0.0.0:9090
      # Keep each terminationGracePeriodSeconds 10 s above this.
      - EBENEZER_GRACE_SECONDS=25
