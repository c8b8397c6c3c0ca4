# Runs no server until a request waits for one: fleetyard allocate -f examples/requests/patient.yaml
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: on-demand
spec:
  template:
    metadata:
      annotations:
        fleetyard.dev/claim-label: in-play # The game confirms an allocation with SetLabel("in-play", ...).
    spec:
      ports:
        - name: game
          portPolicy: Passthrough
      template:
        spec:
          containers:
            - name: game
              command: [fleetyard, example-game]
---
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: on-demand
  annotations:
    fleetyard.dev/sleep-after: 0s # With 10m, the buffer would stay for that long after a request.
spec:
  fleetName: on-demand
  policy:
    type: Buffer
    buffer:
      bufferSize: 2
      maxReplicas: 10
