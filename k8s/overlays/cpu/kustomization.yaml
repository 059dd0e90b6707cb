apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
images:
  - {name: plait, newName: plait} # your registry's
configMapGenerator:
  - name: plait
    namespace: plait
    behavior: merge
    literals: [PLAIT_TRAIN_WORKERS=2, PLAIT_ENCODE_WORKERS=4]
