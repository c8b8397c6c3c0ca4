# To see a rollout hold, add `args: [--exit-at-start, "3"]` to the container, apply this again, and run:
#   fleetyard rollout status guarded
#   fleetyard describe fleet guarded
#   fleetyard logs fleet/guarded
#   fleetyard rollout undo guarded
# For a build that crashes in play, change the template in any other way, apply it, and do this three times:
#   server=$(fleetyard allocate guarded --wait 10s); echo CRASH | nc -u -w1 ${server%:*} ${server#*:}
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: guarded
  annotations:
    fleetyard.dev/progress-deadline: 2m # For a build that hangs instead of crashing.
    fleetyard.dev/drain-on-delete: "true" # Deleting the Fleet waits for its matches.
spec:
  replicas: 2
  template:
    metadata:
      annotations:
        fleetyard.dev/evict-when-idle: "true" # On Kubernetes, a drain takes idle servers and waits for matches.
    spec:
      ports:
        - name: game
          portPolicy: Passthrough
      template:
        spec:
          containers:
            - name: game
              command: [fleetyard, example-game]
