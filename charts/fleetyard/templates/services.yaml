apiVersion: v1
kind: Service
metadata:
  name: agones-controller-service
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fleetyard.selector" . | nindent 4 }}
spec:
  selector:
    {{- include "fleetyard.selector" . | nindent 4 }}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
    - {name: web, port: 8080, targetPort: http}
    {{- if .Values.dashboard.hosts }}
    - {name: dashboard, port: 9480, targetPort: {{ int .Values.ports.dashboard }}}
    {{- end }}

{{- $service := .Values.allocator.service }}
{{- $target := int (ternary .Values.ports.insecureAllocator .Values.ports.allocator .Values.allocator.disableTLS) }}
{{- $ports := list (dict "name" "https" "port" (int $service.port) "nodePort" (int $service.nodePort) "targetPort" $target "protocol" "TCP") }}
{{- if and $service.grpcPort (ne (int $service.grpcPort) (int $service.port)) }}
{{- $ports = append $ports (dict "name" "grpc" "port" (int $service.grpcPort) "nodePort" (int $service.grpcNodePort) "targetPort" $target "protocol" "TCP") }}
{{- end }}
{{- include "fleetyard.service" (dict "root" $ "name" "agones-allocator" "values" $service "ports" $ports) }}

{{- $public := .Values.publicApi | default dict }}
{{- range list
  (list "fleetyard-public" $public.secretName $public.service "https" .Values.ports.public "TCP")
  (list "agones-ping-http-service" .Values.ping.enabled .Values.ping.http "http" .Values.ports.ping "TCP")
  (list "agones-ping-udp-service" .Values.ping.enabled .Values.ping.udp "udp" .Values.ports.ping "UDP")
  (list "thundernetes-controller-manager" .Values.builds.insecureAllocation.enabled .Values.builds.insecureAllocation "http" .Values.ports.insecureAllocator "TCP")
  (list "thundernetes-latencyserver" .Values.builds.qos.enabled .Values.builds.qos "udp" .Values.ports.qos "UDP")
}}
{{- if index . 1 }}
{{- $port := dict "name" (index . 3) "port" (int (index . 2).port) "nodePort" (int (index . 2).nodePort) "targetPort" (int (index . 4)) "protocol" (index . 5) }}
{{- include "fleetyard.service" (dict "root" $ "name" (first .) "values" (index . 2) "ports" (list $port)) }}
{{- end }}
{{- end }}
