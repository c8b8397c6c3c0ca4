# The values that the cluster tests install the chart with.
drainSeconds: 5
featureGates: PlayerTracking=true&PlayerAllocationFilter=true&WasmAutoscaler=true
removalTaints: [studio.example/retiring]
# The tests' matchmaker works in each test's own namespace.
allocator:
  clientReach:
    default: ["*"]
players: {secretName: players-tls, host: "{ip}.play.test"}
publicApi: {secretName: public-tls}
region: {name: cloud, ping: {udp: "ping.play.test:50000"}}
multiCluster:
  secretNames: [remote]
gameservers:
  namespaces: [default, kube-public]
  lists: {maxItems: 1500}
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
