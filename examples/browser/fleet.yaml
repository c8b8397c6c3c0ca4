# A game that is played in a browser. It is a stock WebSocket server, with no SDK and no TLS of its own.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: coins
spec:
  replicas: 3
  template:
    metadata:
      annotations:
        fleetyard.dev/sdk: none
        fleetyard.dev/tls-ports: game # Players connect with wss://.
        fleetyard.dev/require-ticket: "true" # Only those whom the backend has seated get in.
    spec:
      ports:
        - name: game
          protocol: TCP
          portPolicy: Passthrough
      template:
        spec:
          containers:
            - name: game
              command: [fleetyard, demo, game] # It listens on 127.0.0.1:$FLEETYARD_PORT.
