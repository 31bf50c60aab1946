# Everything in one namespace, with one unreplicated PostgreSQL and one RabbitMQ.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ebenezer
resources:
  - ../base
  - postgres.yaml
  - rabbitmq.yaml
  - network.yaml
images:
  - {name: ebenezer, newTag: 0.1.0}
configMapGenerator:
  - name: rabbitmq
    files: [rabbitmq.conf]
