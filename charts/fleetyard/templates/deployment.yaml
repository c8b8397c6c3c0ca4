apiVersion: apps/v1
kind: Deployment
metadata:
  name: fleetyard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fleetyard.selector" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  # A new replica must be in every proxy's list before an old one leaves it.
  minReadySeconds: 2
  selector:
    matchLabels:
      {{- include "fleetyard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "fleetyard.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: fleetyard
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 15 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "fleetyard.selector" . | nindent 14 }}
      {{- range $field := list "affinity" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with index $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: fleetyard
          image: {{ include "fleetyard.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - controller
            - {{ print "--feature-gates=" .Values.featureGates | quote }}
            - {{ print "--log-format=" .Values.logFormat | quote }}
            {{- range .Values.dashboard.hosts }}
            - {{ print "--dashboard-host=" . | quote }}
            {{- end }}
            - --drain-seconds={{ int .Values.drainSeconds }}
            - --port-range={{ int .Values.gameservers.minPort }}-{{ int .Values.gameservers.maxPort }}
            {{- $ranges := deepCopy (.Values.gameservers.additionalPortRanges | default dict) }}
            {{- $builds := list (int .Values.builds.minPort) (int .Values.builds.maxPort) }}
            {{- $overlaps := false }}
            {{- range append (values $ranges) (list .Values.gameservers.minPort .Values.gameservers.maxPort) }}
            {{- $overlaps = or $overlaps (and (le (int (first .)) (last $builds)) (le (first $builds) (int (last .)))) }}
            {{- end }}
            {{- if not $overlaps }}
            {{- $ranges = merge $ranges (dict "builds" $builds) }}
            {{- end }}
            {{- range $name, $bounds := $ranges }}
            - {{ printf "--port-range=%s=%d-%d" $name (int (first $bounds)) (int (last $bounds)) | quote }}
            {{- end }}
            - {{ print "--sidecar-image=" (include "fleetyard.image" .) | quote }}
            - --sidecar-pull-policy={{ .Values.image.pullPolicy }}
            - {{ print "--sidecar-resources=" (toJson (.Values.sidecar.resources | default dict)) | quote }}
            {{- range .Values.image.pullSecrets }}
            - {{ print "--sidecar-pull-secret=" . | quote }}
            {{- end }}
            - {{ print "--webhook-secret=" .Values.webhook.secretName | quote }}
            - --unallocated-status-code={{ int .Values.allocator.unallocatedStatusCode }}
            {{- if .Values.allocator.disableMTLS }}
            - --insecure-allow-any-client
            {{- end }}
            {{- if or .Values.allocator.disableTLS .Values.builds.insecureAllocation.enabled }}
            - --insecure-allocate-port=5000
            {{- end }}
            {{- range .Values.allocator.hosts }}
            - {{ print "--allocator-host=" . | quote }}
            {{- end }}
            {{- range .Values.gameservers.namespaces }}
            - {{ print "--matchmaker-namespace=" . | quote }}
            {{- end }}
          env:
            {{- range $name, $field := dict "POD_NAME" "metadata.name" "POD_NAMESPACE" "metadata.namespace" "POD_IP" "status.podIP" }}
            - name: {{ $name }}
              valueFrom:
                fieldRef:
                  fieldPath: {{ $field }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: webhooks, containerPort: 8081}
            - {name: replicas, containerPort: 8082}
            - {name: ping, containerPort: 8083}
            - {name: allocator, containerPort: 8443}
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /live, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fleetyard
  namespace: {{ .Release.Namespace | quote }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "fleetyard.selector" . | nindent 6 }}
