# What game Pods need. Recreating the account would void the token of every running sidecar.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agones-sdk
  annotations:
    {{- include "fleetyard.keep" . | nindent 4 }}
rules:
  - apiGroups: [agones.dev]
    resources: [gameservers]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
{{- range .Values.gameservers.namespaces }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agones-sdk
  namespace: {{ quote . }}
  annotations:
    {{- include "fleetyard.keep" $ | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: agones-sdk-access
  namespace: {{ quote . }}
  annotations:
    {{- include "fleetyard.keep" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agones-sdk}
subjects:
  - {kind: ServiceAccount, name: agones-sdk, namespace: {{ quote . }}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: agones-gameserver-safe-to-evict-false
  namespace: {{ quote . }}
  annotations:
    {{- include "fleetyard.keep" $ | nindent 4 }}
spec:
  maxUnavailable: 0%
  selector:
    matchLabels:
      agones.dev/safe-to-evict: "false"
{{- end }}
