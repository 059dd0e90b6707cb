# pod.yaml and probes.yaml add what they have in common. KEDA sets the replicas of all but the gateway.
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  replicas: 2
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway, role: service}}
    spec:
      containers:
        - name: plait
          image: plait:0.1.0
          args: [plait, serve, --service, gateway]
          ports: [{name: https, containerPort: 8700}]
          resources: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 4Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ingestion}
spec:
  selector: {matchLabels: {app: ingestion}}
  template:
    metadata: {labels: {app: ingestion, role: service}}
    spec:
      containers:
        - name: plait
          image: plait:0.1.0
          args: [plait, serve, --service, ingestion]
          resources: {requests: {cpu: "2", memory: 2Gi}, limits: {memory: 8Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: graph}
spec:
  selector: {matchLabels: {app: graph}}
  template:
    metadata: {labels: {app: graph, role: service}}
    spec:
      containers:
        - name: plait
          image: plait:0.1.0
          args: [plait, serve, --service, graph]
          resources: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 4Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trainer}
spec:
  selector: {matchLabels: {app: trainer}}
  template:
    metadata: {labels: {app: trainer, role: service}}
    spec:
      containers:
        - name: plait
          image: plait:0.1.0
          args: [plait, serve, --service, trainer]
          resources: {requests: {cpu: "2", memory: 2Gi}, limits: {memory: 8Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: index}
spec:
  selector: {matchLabels: {app: index}}
  template:
    metadata: {labels: {app: index, role: service}}
    spec:
      containers:
        - name: plait
          image: plait:0.1.0
          args: [plait, serve, --service, index]
          resources: {requests: {cpu: "2", memory: 4Gi}, limits: {memory: 16Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: fusion}
spec:
  selector: {matchLabels: {app: fusion}}
  template:
    metadata: {labels: {app: fusion, role: service}}
    spec:
      containers:
        - name: plait
          image: plait:0.1.0
          args: [plait, serve, --service, fusion]
          resources: {requests: {cpu: "2", memory: 2Gi}, limits: {memory: 8Gi}}
