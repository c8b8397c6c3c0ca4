apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleetyard
  namespace: {{ .Release.Namespace | quote }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetyard
rules:
  - apiGroups: [agones.dev]
    resources: [gameservers, gameserversets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [agones.dev]
    resources: [fleets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [mps.playfab.com]
    resources: [gameserverbuilds]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.agones.dev]
    resources: [fleetautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [agones.dev, autoscaling.agones.dev, mps.playfab.com]
    resources: [gameserversets/status, fleets/status, fleetautoscalers/status, gameserverbuilds/status]
    verbs: [patch]
  # Some clusters ask this of whoever sets blockOwnerDeletion.
  - apiGroups: [agones.dev, mps.playfab.com, fleetyard.dev]
    resources: [gameservers/finalizers, gameserversets/finalizers, fleets/finalizers, gameserverbuilds/finalizers, worlds/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch, create]
  - apiGroups: [fleetyard.dev]
    resources: [fleetrecords]
    verbs: [get, create, patch]
  - apiGroups: [fleetyard.dev]
    resources: [keys]
    verbs: [list, watch, delete]
  - apiGroups: [fleetyard.dev]
    resources: [worlds]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [fleetyard.dev]
    resources: [worlds/status]
    verbs: [patch]
  # A world's claim is deleted only if that is asked for by name.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, create, delete]
  # Its uid tells this cluster's matches from others' in a shared database.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [default]
    verbs: [get]
  # For the Fleets' demand history, and the list of revoked keys. Kubernetes cannot limit this to a prefix.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [multicluster.agones.dev]
    resources: [gameserverallocationpolicies]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [fleetyard-regions]
    verbs: [get]
  {{- with .Values.multiCluster.secretNames }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ toJson . }}
    verbs: [get]
  {{- end }}
  {{- with (.Values.players | default dict).secretName }}
  # A server is handed out only while the certificate of its TLS ports is good.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ quote . }}]
    verbs: [list, watch]
  {{- end }}
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [fleetyard]
    verbs: [get, list, watch, patch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.allocation.agones.dev]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fleetyard
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fleetyard}
subjects:
  - {{ include "fleetyard.account" . | indent 4 | trim }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetyard
  namespace: {{ .Release.Namespace | quote }}
rules:
  # Kubernetes cannot limit creation to names.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [fleetyard-ca, fleetyard-secrets, {{ quote .Values.webhook.secretName }}, allocator-tls, allocator-tls-ca, allocator-client-ca]
    verbs: [get, list, watch, patch]
  {{- with (.Values.publicApi | default dict).secretName }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ quote . }}]
    verbs: [list, watch]
  {{- end }}
  - apiGroups: [""]
    resources: [services]
    resourceNames: [agones-allocator]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [fleetyard]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleetyard
  namespace: {{ .Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleetyard}
subjects:
  - {{ include "fleetyard.account" . | indent 4 | trim }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleetyard-front-proxy
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {{ include "fleetyard.account" . | indent 4 | trim }}
{{- range .Values.gameservers.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetyard-matchmaker-certificate
  namespace: {{ quote . }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [allocator-client.{{ . }}]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleetyard-matchmaker-certificate
  namespace: {{ quote . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleetyard-matchmaker-certificate}
subjects:
  - {{ include "fleetyard.account" $ | indent 4 | trim }}
{{- end }}
