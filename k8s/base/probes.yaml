# Kubernetes' gRPC probe cannot speak TLS, so probes use the metrics port, which opens last and closes first.
apiVersion: apps/v1
kind: Deployment
metadata: {name: every}
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 300
      containers:
        - name: plait
          ports:
            - {name: grpc, containerPort: 8701}
            - {name: metrics, containerPort: 9090}
          startupProbe: {httpGet: {path: /metrics, port: metrics}, periodSeconds: 2, failureThreshold: 90}
          readinessProbe: {httpGet: {path: /metrics, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /metrics, port: metrics}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
          lifecycle: {preStop: {sleep: {seconds: 5}}} # until the endpoint is withdrawn
