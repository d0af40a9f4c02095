{{- $rule := .Values.prometheusRule }}
{{- if or $rule.enabled (and .Values.config (kindIs "invalid" $rule.enabled)) }}
{{- /* Never through tpl: the annotations hold Prometheus's own templates. */}}
{{- $groups := ($rule.rules | default (.Files.Get "files/rules.yml") | fromYaml).groups }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "recallwatch.metadata" . | nindent 2 }}
    {{- with $rule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    {{- required "the rules have no `groups`: give the plain output of `recallwatch rules`" $groups | toYaml | nindent 4 }}
{{- end }}
