# Debian's openarena-server, unchanged. Each match ends by itself, and a fresh server takes its place.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: openarena
spec:
  replicas: 2
  template:
    metadata:
      annotations:
        fleetyard.dev/sdk: none
        fleetyard.dev/query: quake3
        fleetyard.dev/end-when-empty: 2m
        fleetyard.dev/max-duration: 3h
    spec:
      ports:
        - name: game
          portPolicy: Passthrough
      template:
        spec:
          containers:
            - name: game
              command: [/usr/games/openarena-server]
              # With dedicated 1, it does not announce itself to a master server.
              args: [+set, dedicated, "1", +set, net_port, $(FLEETYARD_PORT), +map, oa_dm1]
