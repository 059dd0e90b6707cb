# Each policy allows something. All else is denied, both ways.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: outward}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to: [{podSelector: {}}]
    - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    # The bucket, traces, PostgreSQL, Redis, the API server (for Ray's autoscaler) and Kafka. Narrow it to your addresses.
    - to:
        - namespaceSelector: {}
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
      ports: [{port: 443}, {port: 4317}, {port: 5432}, {port: 6379}, {port: 6443}, {port: 9092, endPort: 9096}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: services}
spec:
  podSelector: {matchLabels: {role: service}}
  ingress:
    - from:
        - podSelector: {matchLabels: {role: service}}
        - namespaceSelector: {matchLabels: {plait-client: "true"}}
      ports: [{port: 8700}, {port: 8701}]
    - from: [{namespaceSelector: {matchLabels: {plait-monitoring: "true"}}}]
      ports: [{port: 9090}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ray}
spec:
  podSelector: {matchLabels: {app: ray}}
  ingress:
    - from: [{podSelector: {matchLabels: {app: ray}}}]
    - from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [ingestion, trainer, fusion]}]}}]
      ports: [{port: 10001}]
