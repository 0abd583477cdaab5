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

{{- define "adrank.container" -}}
image: {{ printf "%s:%v" .Values.image.repository (default .Chart.AppVersion .Values.image.tag) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext: {{ include "adrank.securityContext" . }}
{{- end }}
