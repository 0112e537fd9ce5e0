{{- $routeIngress := "" }}
{{- $routeNamespace := $.Release.Namespace }}
{{- $routeLabels := dict }}
{{- $routeHas := dict }}
{{- $routeIngresses = append $routeIngresses $routeHas }}
