# A node's drain takes one member at a time, and only while the others are ready to take its shard.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: treeline
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: treeline
