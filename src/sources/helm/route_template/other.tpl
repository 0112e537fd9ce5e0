{{- if and (not (.Values.<KEY>).parentRefs) (include (print .Template.BasePath <PATH>) . | regexMatch "kind\"?: *[\"']?Ingress\\b") }}
{{- fail (print <PATH> " makes an Ingress that has no routes, so another route may serve its paths") }}
{{- end }}
