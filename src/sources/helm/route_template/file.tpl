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
{{- $routeIngresses := list }}
<BODY>
{{- /* A route knows nothing of an Ingress's annotations, so a change of a guard there could leave it open. */}}
{{- $carries := $routes.carries | default dict }}
{{- range $has := $routeIngresses }}
{{- range $key := concat (keys $has) (keys $carries) }}
{{- if and (regexMatch "<STEERING>|^Error$" $key) (ne (get $has $key | default "" | toString) (get $carries $key | toString)) }}
{{- fail (printf "the Ingress has another %s than its routes carry: give them the same under <KEY>, and put it into <KEY>.carries" $key) }}
{{- end }}
{{- end }}
{{- end }}
<OTHERS>
{{- end }}
