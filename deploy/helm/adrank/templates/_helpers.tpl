{{- define "adrank.name" -}}
{{ ternary .Release.Name (printf "%s-adrank" .Release.Name) (contains "adrank" .Release.Name) | trunc 46 | trimSuffix "-" }}
{{- end }}

{{- define "adrank.selector" -}}
app.kubernetes.io/name: adrank
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: server
{{- end }}

{{- define "adrank.metadata" -}}
name: {{ include "adrank.name" . | quote }}
labels:
  {{- include "adrank.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "adrank.pod" -}}
automountServiceAccountToken: false
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "adrank.securityContext" -}}
{"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}}
{{- end }}

{{- /* A value as text. Helm reads a bare number as a float, and would print 20270102 as 2.0270102e+07. */}}
{{- define "adrank.text" -}}
{{ ternary (toJson .) (toString .) (kindIs "float64" .) }}
{{- end }}

{{- define "adrank.container" -}}
{{- $tag := include "adrank.text" (default .Chart.AppVersion .Values.image.tag) }}
{{- /* Once YAML has read them, 1.10 is 1.1 and 2.0 is 2, and very long numbers are rounded. */}}
{{- if and (kindIs "float64" .Values.image.tag) (not (regexMatch "^[0-9]{3,15}$" $tag)) }}
{{- fail "put image.tag in quotes: as a number it may have lost digits" }}
{{- end -}}
image: {{ printf "%s:%s" .Values.image.repository $tag | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext: {{ include "adrank.securityContext" . }}
{{- end }}
