# Headless, so that a gRPC client sees every replica and balances its calls over them.
apiVersion: v1
kind: Service
metadata:
  {{- include "adrank.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "adrank.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051}
    - {name: metrics, port: 9464}
    {{- if .Values.adminTokenSecretName }}
    - {name: grpc-admin, port: 50052}
    {{- end }}
