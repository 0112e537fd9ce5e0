{{- $routeHost := <HOST> }}
{{- $routeName := <NAME> }}
{{- $routeMetadata := dict "name" $routeName "namespace" $routeNamespace "labels" $routeLabels }}
{{- range $routes.policies }}
---
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata: {{- toYaml $routeMetadata | nindent 2 }}
spec:
  targetRefs:
    - group: gateway.networking.k8s.io
      kind: HTTPRoute
      name: {{ $routeName }}
  {{- toYaml .spec | nindent 2 }}
{{- end }}
{{- with $routes.redirect }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {{- merge (dict "name" (print $routeName "-redirect")) $routeMetadata | toYaml | nindent 2 }}
spec:
  hostnames:
    - {{ $routeHost | quote }}
  {{- tpl (toYaml .) $ | nindent 2 }}
{{- end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- toYaml $routeMetadata | nindent 2 }}
  {{- with $routes.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs: {{- tpl (toYaml $routes.parentRefs) $ | nindent 4 }}
  hostnames:
    - {{ $routeHost | quote }}
  rules:
