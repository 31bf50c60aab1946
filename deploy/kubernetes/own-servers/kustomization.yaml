# For a PostgreSQL and a RabbitMQ that you already run. Their URLs go in the secret named "ebenezer".
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ebenezer
resources:
  - ../base
  - network.yaml
# To scale the workers on queue depth:
# components: [../keda]
images:
  - {name: ebenezer, newName: registry.example.com/ebenezer, newTag: 0.1.0}
configMapGenerator:
  - name: ebenezer
    behavior: merge
    literals:
      - TZ=Asia/Kolkata
      # - EBENEZER_PUBLIC_URL=https://ebenezer.example.com
      # - EBENEZER_MAIL_FROM=ebenezer@example.com
      # - EBENEZER_AI_MODEL=...
