{{- if .Values.httpRoute.enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ .Release.Name }}
spec:
  parentRefs: {{ toJson .Values.httpRoute.parentRefs }}
  hostnames: {{ toJson .Values.httpRoute.hostnames }}
  rules:
    {{- range .Values.httpRoute.rules }}
    - matches: {{ toJson .matches }}
      backendRefs:
        - name: {{ $.Release.Name }}
          port: 8080
    {{- end }}
{{- end }}
