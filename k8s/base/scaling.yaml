# A service commits an event when it takes up the step, so its lag is the steps that wait for a free slot.
# One replica always stays, for its gRPC calls. More than the topic's 12 partitions would sit idle.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: kafka}
spec:
  secretTargetRef:
    - {parameter: username, name: plait, key: PLAIT_KAFKA_USERNAME}
    - {parameter: password, name: plait, key: PLAIT_KAFKA_PASSWORD}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: ingestion}
spec:
  scaleTargetRef: {name: ingestion}
  minReplicaCount: 1
  maxReplicaCount: 12
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 1800}}}}
  triggers:
    - type: kafka
      authenticationRef: {name: kafka}
      metadata:
        topic: plait.ingestion.v1
        consumerGroup: plait-ingestion
        bootstrapServersFromEnv: PLAIT_KAFKA
        lagThreshold: "1"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: graph}
spec:
  scaleTargetRef: {name: graph}
  minReplicaCount: 1
  maxReplicaCount: 4
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 1800}}}}
  triggers:
    - type: kafka
      authenticationRef: {name: kafka}
      metadata:
        topic: plait.graph.v1
        consumerGroup: plait-graph
        bootstrapServersFromEnv: PLAIT_KAFKA
        lagThreshold: "1"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: trainer}
spec:
  scaleTargetRef: {name: trainer}
  minReplicaCount: 1
  maxReplicaCount: 12
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 1800}}}}
  triggers:
    - type: kafka
      authenticationRef: {name: kafka}
      metadata:
        topic: plait.trainer.v1
        consumerGroup: plait-trainer
        bootstrapServersFromEnv: PLAIT_KAFKA
        lagThreshold: "1"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: index}
spec:
  scaleTargetRef: {name: index}
  minReplicaCount: 1
  maxReplicaCount: 4
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 1800}}}}
  triggers:
    - type: kafka
      authenticationRef: {name: kafka}
      metadata:
        topic: plait.index.v1
        consumerGroup: plait-index
        bootstrapServersFromEnv: PLAIT_KAFKA
        lagThreshold: "1"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: fusion}
spec:
  scaleTargetRef: {name: fusion}
  minReplicaCount: 1
  maxReplicaCount: 12
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 1800}}}}
  triggers:
    - type: kafka
      authenticationRef: {name: kafka}
      metadata:
        topic: plait.fusion.v1
        consumerGroup: plait-fusion
        bootstrapServersFromEnv: PLAIT_KAFKA
        lagThreshold: "1"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
