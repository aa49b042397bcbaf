# berth-kube as a pod. It speaks to Berth through a Unix socket, so it needs a node that also runs
# berthd, or one of AdminHosts with an agent: label that node berth/gateway=true. Apply rbac.yaml first.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-kube
  namespace: berth-system
spec:
  # The controller serves one at a time, so any further replicas stand by.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: berth-kube}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-kube}
    spec:
      serviceAccountName: berth-kube
      priorityClassName: system-cluster-critical
      nodeSelector: {berth/gateway: "true"}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 970 # change it to the uid of slurm.conf's KubernetesUser
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: berth-kube
          image: localhost/berth-kube # change it to where you pushed the Containerfile's image
          imagePullPolicy: IfNotPresent
          args: [--run-dir=/run/berth]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: sockets, mountPath: /run/berth, readOnly: true}
      volumes:
        - name: sockets
          hostPath: {path: /run/berth, type: Directory}
