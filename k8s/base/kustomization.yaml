# PostgreSQL, Kafka, Redis and the bucket are yours. docs/operations.md lists the secrets that name them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: plait
resources: [namespace.yaml, deployments.yaml, services.yaml, migration.yaml, ray.yaml, scaling.yaml, budgets.yaml, network.yaml]
patches:
  - {path: pod.yaml, target: {kind: Deployment|Job}}
  - {path: probes.yaml, target: {kind: Deployment}}
configMapGenerator:
  - name: plait
    literals:
      - PLAIT_HOST=0.0.0.0
      - PLAIT_METRICS_PORT=9090
      - PLAIT_TLS_CERT=/tls/tls.crt
      - PLAIT_TLS_KEY=/tls/tls.key
      - PLAIT_TLS_CA=/tls/ca.crt
      - PLAIT_KAFKA_PROTOCOL=SASL_SSL
      - PLAIT_INGESTION_ADDRESS=ingestion:8701
      - PLAIT_TRAINER_ADDRESS=trainer:8701
      - PLAIT_INDEX_ADDRESS=index:8701
      - PLAIT_RAY_ADDRESS=ray://ray-head-svc:10001
      - PLAIT_DRAIN_SECONDS=240
      - AWS_EC2_METADATA_DISABLED=true
      - RAY_AUTH_MODE=token
