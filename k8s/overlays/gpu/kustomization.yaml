apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
images:
  - {name: plait, newName: plait} # your registry's
configMapGenerator:
  - name: plait
    namespace: plait
    behavior: merge
    literals: [PLAIT_TRAIN_WORKERS=2, PLAIT_ENCODE_WORKERS=2, PLAIT_GPUS_PER_WORKER=1]
patches:
  - {path: workers.yaml, target: {kind: RayCluster}}
  - path: index.yaml
