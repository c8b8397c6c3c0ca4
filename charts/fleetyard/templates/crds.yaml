{{- if .Values.crds.install }}
{{- /* Only lists have these two bounds at 1000. */}}
{{- $limit := printf "${1}: %d" (int .Values.gameservers.lists.maxItems) }}
{{ regexReplaceAll "(?m)(maximum|maxItems): 1000$" (.Files.Get "generated/crds.yaml") $limit }}
{{- end }}
