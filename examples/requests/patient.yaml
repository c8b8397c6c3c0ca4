# Safe to send again, waits for a server, and gives it back if no player turns up.
apiVersion: allocation.agones.dev/v1
kind: GameServerAllocation
metadata:
  annotations:
    fleetyard.dev/request-id: match-42
    fleetyard.dev/wait: 30s
    fleetyard.dev/claim-timeout: 2m
spec:
  selectors:
    - matchLabels:
        agones.dev/fleet: on-demand
