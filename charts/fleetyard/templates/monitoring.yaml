{{- define "fleetyard.monitoring" -}}
name: fleetyard
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "fleetyard.selector" . | nindent 2 }}
  {{- with .values.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- if .Values.monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "fleetyard.monitoring" (dict "root" $ "values" .Values.monitoring.serviceMonitor) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "fleetyard.selector" . | nindent 6 }}
  endpoints:
    - port: web
      interval: {{ .Values.monitoring.serviceMonitor.interval | quote }}
      # The namespace label of a series is its Fleet's.
      honorLabels: true
{{- end }}

{{- if .Values.monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "fleetyard.monitoring" (dict "root" $ "values" .Values.monitoring.alerts) | nindent 2 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}

{{- if .Values.monitoring.grafana.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fleetyard.monitoring" (dict "root" $ "values" .Values.monitoring.grafana) | nindent 2 }}
data:
  fleetyard.json: |
    {{- .Files.Get "monitoring/grafana.json" | nindent 4 }}
{{- end }}
