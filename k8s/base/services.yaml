apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app: gateway}
  ports:
    - {name: https, port: 8700, appProtocol: https}
    - {name: grpc, port: 8701}
---
# The rest are headless, so that a gRPC client sees every replica and takes them in turn.
apiVersion: v1
kind: Service
metadata: {name: ingestion}
spec: {clusterIP: None, selector: {app: ingestion}, ports: [{name: grpc, port: 8701}]}
---
apiVersion: v1
kind: Service
metadata: {name: graph}
spec: {clusterIP: None, selector: {app: graph}, ports: [{name: grpc, port: 8701}]}
---
apiVersion: v1
kind: Service
metadata: {name: trainer}
spec: {clusterIP: None, selector: {app: trainer}, ports: [{name: grpc, port: 8701}]}
---
apiVersion: v1
kind: Service
metadata: {name: index}
spec: {clusterIP: None, selector: {app: index}, ports: [{name: grpc, port: 8701}]}
---
apiVersion: v1
kind: Service
metadata: {name: fusion}
spec: {clusterIP: None, selector: {app: fusion}, ports: [{name: grpc, port: 8701}]}
