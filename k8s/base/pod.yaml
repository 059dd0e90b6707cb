# What every pod of Plait's own has.
apiVersion: apps/v1
kind: Deployment
metadata: {name: every}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: plait
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          envFrom:
            - configMapRef: {name: plait}
            - secretRef: {name: plait}
            - secretRef: {name: plait-bucket}
          env:
            - name: RAY_AUTH_TOKEN
              valueFrom: {secretKeyRef: {name: plait-ray, key: auth_token}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: tls, secret: {secretName: plait-tls}}
