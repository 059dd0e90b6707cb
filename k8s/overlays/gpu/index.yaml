apiVersion: apps/v1
kind: Deployment
metadata: {name: index, namespace: plait}
spec:
  template:
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: plait
          image: plait:0.1.0-gpu
          resources: {limits: {nvidia.com/gpu: "1"}}
