# Takes one server of the example Fleet, and tells its game which map to load.
apiVersion: allocation.agones.dev/v1
kind: GameServerAllocation
spec:
  selectors:
    - matchLabels:
        agones.dev/fleet: example
  metadata:
    annotations:
      map: harbour
