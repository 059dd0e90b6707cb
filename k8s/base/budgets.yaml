apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gateway}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: gateway}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ingestion}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: ingestion}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: graph}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: graph}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: trainer}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: trainer}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: index}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: index}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: fusion}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: fusion}}}
