apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: fleet
spec:
  rayVersion: "2.61.0"
  enableInTreeAutoscaling: true
  autoscalerOptions:
    env: &env
      - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
      - {name: RAY_AUTH_MODE, value: token}
      - name: RAY_AUTH_TOKEN
        valueFrom: {secretKeyRef: {name: fleet-ray, key: token}}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}  # no card's code runs on the head
    template:
      spec:
        containers:
          - name: head
            image: REGISTRY/fleet-node  # the head needs fleet too, to forward calls
            env: *env
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: client, containerPort: 10001}
            resources:
              limits: {cpu: "2", memory: 8Gi}
  workerGroupSpecs:
    - groupName: workspaces
      replicas: 1
      minReplicas: 0
      maxReplicas: 16
      rayStartParams: {}
      template:
        spec:
          automountServiceAccountToken: false
          containers:
            - name: worker
              image: REGISTRY/fleet-node
              env: *env
              resources:
                limits: {cpu: "8", memory: 32Gi}
