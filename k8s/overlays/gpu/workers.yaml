# GPU workers are the CPU ones with another image, and scale from none as tasks ask for GPUs.
- {op: copy, from: /spec/workerGroupSpecs/0, path: /spec/workerGroupSpecs/1}
- {op: replace, path: /spec/workerGroupSpecs/1/groupName, value: gpu}
- {op: replace, path: /spec/workerGroupSpecs/1/maxReplicas, value: 8}
- {op: replace, path: /spec/workerGroupSpecs/1/template/spec/containers/0/image, value: "plait:0.1.0-gpu"}
- {op: add, path: /spec/workerGroupSpecs/1/template/spec/containers/0/resources/limits/nvidia.com~1gpu, value: "1"}
- op: add
  path: /spec/workerGroupSpecs/1/template/spec/tolerations
  value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
