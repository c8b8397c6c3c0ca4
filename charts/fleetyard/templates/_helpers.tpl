{{/* Names are fixed, because a cluster has one Fleetyard and Agones' users look for these. */}}

{{- define "fleetyard.selector" -}}
app.kubernetes.io/name: fleetyard
{{- end }}

{{- define "fleetyard.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* For what running matches and matchmakers depend on: an uninstall or a pruning leaves it. */}}
{{- define "fleetyard.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{- define "fleetyard.account" -}}
kind: ServiceAccount
name: fleetyard
namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* A Service that others depend on. Takes root, name, values (type, annotations, spec) and ports. */}}
{{- define "fleetyard.service" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels:
    {{- include "fleetyard.selector" . | nindent 4 }}
  annotations:
    {{- include "fleetyard.keep" . | nindent 4 }}
    {{- with .values.annotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  type: {{ .values.type }}
  selector:
    {{- include "fleetyard.selector" . | nindent 4 }}
  ports:
    {{- range .ports }}
    {{- if or (not .nodePort) (eq $.values.type "ClusterIP") }}
    {{- $_ := unset . "nodePort" }}
    {{- end }}
    {{- end }}
    {{- toYaml .ports | nindent 4 }}
  {{- with .values.spec }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
