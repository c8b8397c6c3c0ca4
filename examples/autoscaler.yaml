# Keeps two servers of the example Fleet Ready, however many are in play, up to ten in all.
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: example
spec:
  fleetName: example
  policy:
    type: Buffer
    buffer:
      bufferSize: 2
      maxReplicas: 10
