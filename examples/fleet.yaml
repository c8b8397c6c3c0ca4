# Two warm servers of the example game. A container with no image runs as a process.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: example
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: game
          portPolicy: Passthrough # The game listens on the port that it is given.
      template:
        spec:
          containers:
            - name: game
              command: [fleetyard, example-game, --port, $(FLEETYARD_PORT)]
