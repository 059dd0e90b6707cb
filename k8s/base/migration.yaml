# Services refuse to start until it has run. It removes itself, so that the next release can apply it again.
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  ttlSecondsAfterFinished: 300
  backoffLimit: 6
  template:
    metadata: {labels: {app: migrate}}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: plait
          image: plait:0.1.0
          args: [plait, admin, migrate]
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 1Gi}}
