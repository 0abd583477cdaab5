{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "adrank.metadata" . | nindent 2 }}
    {{- range $name, $value := .Values.serviceMonitor.labels }}
    {{ quote $name }}: {{ include "adrank.text" $value | quote }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "adrank.selector" . | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ quote .Values.serviceMonitor.interval }}}
{{- end }}
