apiVersion: agones.dev/v1
kind: GameServer
metadata: {name: a}
spec:
  ports: [{containerPort: 80}]
  template: {spec: {containers: [{name: game, image: game}]}}
---
apiVersion: agones.dev/v1
kind: Fleet
metadata: {name: a}
spec:
  template:
    spec:
      ports: [{containerPort: 80}]
      template: {spec: {containers: [{name: game, image: game}]}}
---
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata: {name: a}
spec:
  fleetName: a
  policy: {type: Buffer, buffer: {bufferSize: 1, maxReplicas: 2}}
---
apiVersion: mps.playfab.com/v1alpha1
kind: GameServerBuild
metadata: {name: a}
spec:
  titleID: t
  buildID: 3f0c1b52-7a4e-4c19-9d6b-2e8f5a71c0d4
  standingBy: 1
  max: 2
  portsToExpose: [80]
  template: {spec: {containers: [{name: game, image: game, ports: [{name: game, containerPort: 80}]}]}}
