# Sizes the buffer from the demand that it measures, and never below bufferSize.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: forecast
spec:
  template:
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
  name: forecast
  annotations:
    fleetyard.dev/forecast: "true"
    fleetyard.dev/scale-down-delay: 2m
spec:
  fleetName: forecast
  policy:
    type: Buffer
    buffer:
      bufferSize: 1
      maxReplicas: 50
