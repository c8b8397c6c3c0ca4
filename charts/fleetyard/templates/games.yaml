# What game Pods need. Recreating the account would void the token of every running sidecar.
{{- $account := .Values.gameservers.serviceAccount }}
{{- /* Agones names the role after the account, and a binding's role cannot change. */}}
{{- range list "agones-sdk" $account.name | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote . }}
  annotations:
    {{- include "fleetyard.keep" $ | nindent 4 }}
rules:
  - apiGroups: [agones.dev]
    resources: [gameservers]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
{{- end }}
{{- range .Values.gameservers.namespaces }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $account.name }}
  namespace: {{ quote . }}
  {{- /* Cloud roles hang on the annotations that it has, and a takeover must not drop them. */}}
  {{- $present := dig "metadata" "annotations" dict (lookup "v1" "ServiceAccount" . $account.name) }}
  {{- $present = omit $present "meta.helm.sh/release-name" "meta.helm.sh/release-namespace" "kubectl.kubernetes.io/last-applied-configuration" }}
  {{- $given := get ($account.annotations | default dict) . | default dict }}
  annotations:
    {{- merge (include "fleetyard.keep" $ | fromYaml) $given $present | toYaml | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $account.name }}-access
  namespace: {{ quote . }}
  annotations:
    {{- include "fleetyard.keep" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $account.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $account.name }}, namespace: {{ quote . }}}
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
