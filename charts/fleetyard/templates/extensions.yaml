# Fleetyard fills in each caBundle itself.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.allocation.agones.dev
spec:
  group: allocation.agones.dev
  version: v1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service:
    name: agones-controller-service
    namespace: {{ .Release.Namespace | quote }}
{{- range $path, $kind := dict "mutate" "Mutating" "validate" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: fleetyard
webhooks:
  - name: {{ $path }}.fleetyard.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: agones-controller-service
        namespace: {{ $.Release.Namespace | quote }}
        path: /{{ $path }}
    # A GameServer's updates are left out, so that no running game depends on a webhook.
    rules:
      - apiGroups: [agones.dev]
        apiVersions: [v1]
        resources: [gameservers]
        operations: [CREATE]
      - apiGroups: [agones.dev, autoscaling.agones.dev]
        apiVersions: [v1]
        resources: [gameserversets, fleets, fleetautoscalers]
        operations: [CREATE, UPDATE]
      - apiGroups: [mps.playfab.com]
        apiVersions: [v1alpha1]
        resources: [gameserverbuilds]
        operations: [CREATE, UPDATE]
      - apiGroups: [fleetyard.dev]
        apiVersions: [v1]
        resources: [worlds]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: not-our-own-write
        expression: request.userInfo.username != 'system:serviceaccount:{{ $.Release.Namespace }}:fleetyard'
      - name: not-being-deleted
        expression: "!has(object.metadata.deletionTimestamp)"
  {{- if eq $path "validate" }}
  # Fleetyard fills in the path. Every eviction in the cluster comes here, so none may depend on it.
  - name: evict.fleetyard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service:
        name: agones-controller-service
        namespace: {{ $.Release.Namespace | quote }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/eviction]
        operations: [CREATE]
  {{- end }}
{{- end }}
