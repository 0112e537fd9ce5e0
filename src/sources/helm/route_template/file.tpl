{{- /*
An HTTPRoute for each host of <FILE>. Under <KEY> the values have:
  parentRefs  The listeners that take the routes. Without them there are no routes.
  eachRule    Filters and timeouts, for every path.
  policies    Attached to every route.
  redirect    The parentRefs and rules that send HTTP to HTTPS.
  ports       The number of each Service port that the Ingress names.
  annotations Those of the routes.
  carries     The class and the annotations of the Ingress that all this stands for.
*/}}
{{- $routes := .Values.<KEY> | default dict }}
{{- if $routes.parentRefs }}
{{- $routeNeeds := list }}
<BODY>
{{- /* A route knows nothing of an Ingress's annotations, so a new guard there would leave it open. */}}
{{- range $routeNeeds }}
{{- range $key, $value := . }}
{{- if and (regexMatch "<STEERING>|^Error$" $key) $value (ne (toString $value) (get ($routes.carries | default dict) $key | toString)) }}
{{- fail (printf "the Ingress has a %s that its routes do not carry: give them the same under <KEY>, and copy it to <KEY>.carries" $key) }}
{{- end }}
{{- end }}
{{- end }}
<OTHERS>
{{- end }}
