# Ray's pods get the bucket's keys, and none of the other stores'.
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: ray}
spec:
  rayVersion: 2.61.0
  authOptions: {mode: token, secretName: plait-ray}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    idleTimeoutSeconds: 300
    securityContext: &container
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      metadata: {labels: {app: ray}}
      spec:
        securityContext: &pod
          runAsNonRoot: true
          runAsUser: 10001
          fsGroup: 10001
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: plait:0.1.0
            securityContext: *container
            envFrom: &bucket [{secretRef: {name: plait-bucket}}]
            env: &environment
              - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
              - {name: RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S, value: "1200"} # a GPU node may have to boot
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: client, containerPort: 10001}
            resources: {requests: {cpu: "2", memory: 8Gi}, limits: {cpu: "2", memory: 8Gi}}
  workerGroupSpecs:
    - groupName: cpu
      minReplicas: 0
      maxReplicas: 16
      rayStartParams: {}
      template:
        metadata: {labels: {app: ray}}
        spec:
          automountServiceAccountToken: false
          securityContext: *pod
          containers:
            - name: ray
              image: plait:0.1.0
              securityContext: *container
              envFrom: *bucket
              env: *environment
              resources: {requests: {cpu: "4", memory: 16Gi}, limits: {cpu: "4", memory: 16Gi}}
