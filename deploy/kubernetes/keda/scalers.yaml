# Never below one replica: a step fails once no service for its job has been alive for five minutes.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: broker
spec:
  secretTargetRef: [{parameter: host, name: ebenezer, key: EBENEZER_BROKER_URL}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: prices
spec:
  scaleTargetRef: {name: prices}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: rabbitmq
      authenticationRef: {name: broker}
      metadata: {protocol: amqp, queueName: ebenezer.step.snapshot, mode: QueueLength, value: "10"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: news
spec:
  scaleTargetRef: {name: news}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: rabbitmq
      authenticationRef: {name: broker}
      metadata: {protocol: amqp, queueName: ebenezer.step.news, mode: QueueLength, value: "10"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: notes
spec:
  scaleTargetRef: {name: notes}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: rabbitmq
      authenticationRef: {name: broker}
      metadata: {protocol: amqp, queueName: ebenezer.step.notes, mode: QueueLength, value: "10"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: reports
spec:
  scaleTargetRef: {name: reports}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: rabbitmq
      authenticationRef: {name: broker}
      metadata: {protocol: amqp, queueName: ebenezer.step.report, mode: QueueLength, value: "10"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: webhooks
spec:
  scaleTargetRef: {name: webhooks}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: rabbitmq
      authenticationRef: {name: broker}
      metadata: {protocol: amqp, queueName: ebenezer.step.http, mode: QueueLength, value: "10"}
