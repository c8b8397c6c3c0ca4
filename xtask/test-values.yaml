# The values that the cluster tests install the chart with.
drainSeconds: 5
featureGates: PlayerTracking=true&PlayerAllocationFilter=true&WasmAutoscaler=true
multiCluster:
  secretNames: [remote]
gameservers:
  additionalPortRanges:
    pair: [9000, 9001]
builds:
  insecureAllocation: {enabled: true}
  qos: {enabled: true}
# A small machine must hold a hundred Pods.
sidecar:
  resources:
    requests:
      cpu: 1m
