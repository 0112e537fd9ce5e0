# Every annotation (after `nginx.ingress.kubernetes.io/`) and every ConfigMap key that ingress-nginx reads, by what losing it would do.
# Read from the source of 1.15.1: internal/ingress/annotations, controller/config, controller/template and defaults. Names that it no
# longer reads are from the history of the same files and of its manual.
#
#   guards   requests that were refused get in: logins, address lists, limits, the WAF, client certificates, and snippets, which may hold any
#   routing  another backend gets the request, the backend gets another request, or the client gets another answer
#   tuning   timeouts, sizes, buffers, retries, caches, logs, tracing, ciphers, HSTS, and how the controller itself runs
#   retired  nothing: 1.15 does not read it. Retired guards stay under `guards`, as older controllers still run, and retired keys under `tuning`
annotations:
  guards: [allowlist-source-range, auth-always-set-cookie, auth-method, auth-proxy-set-headers, auth-realm, auth-request-redirect,
    auth-response-headers, auth-secret, auth-secret-type, auth-signin, auth-signin-redirect-param, auth-snippet, auth-tls-error-page,
    auth-tls-match-cn, auth-tls-pass-certificate-to-upstream, auth-tls-secret, auth-tls-verify-client, auth-tls-verify-depth, auth-type,
    auth-url, configuration-snippet, denylist-source-range, enable-global-auth, enable-modsecurity, enable-owasp-core-rules,
    global-rate-limit, global-rate-limit-ignored-cidrs, global-rate-limit-key, global-rate-limit-window, limit-allowlist,
    limit-burst-multiplier, limit-connections, limit-rpm, limit-rps, limit-whitelist, lua-resty-waf, lua-resty-waf-allow-unknown-content,
    lua-resty-waf-allow-unknown-content-types, lua-resty-waf-debug, lua-resty-waf-disable-multipart-body, lua-resty-waf-extra-rules,
    lua-resty-waf-ignore-rulesets, lua-resty-waf-process-multipart-body, lua-resty-waf-score, lua-resty-waf-score-threshold,
    modsecurity-snippet, satisfy, server-snippet, stream-snippet, whitelist-source-range]
  routing: [affinity, affinity-canary-behavior, affinity-mode, app-root, backend-protocol, canary, canary-by-cookie, canary-by-header,
    canary-by-header-pattern, canary-by-header-value, canary-weight, canary-weight-total, cors-allow-credentials, cors-allow-headers,
    cors-allow-methods, cors-allow-origin, cors-expose-headers, cors-max-age, custom-headers, custom-http-errors, default-backend,
    disable-proxy-intercept-errors, enable-cors, fastcgi-index, fastcgi-params-configmap, force-ssl-redirect, from-to-www-redirect,
    mirror-host, mirror-request-body, mirror-target, permanent-redirect, permanent-redirect-code, preserve-trailing-slash,
    proxy-cookie-domain, proxy-cookie-path, proxy-redirect-from, proxy-redirect-to, proxy-ssl-name, proxy-ssl-secret, proxy-ssl-server-name,
    proxy-ssl-verify, proxy-ssl-verify-depth, relative-redirects, rewrite-target, server-alias, session-cookie-change-on-failure,
    session-cookie-conditional-samesite-none, session-cookie-domain, session-cookie-expires, session-cookie-max-age, session-cookie-name,
    session-cookie-path, session-cookie-samesite, session-cookie-secure, ssl-passthrough, ssl-redirect, temporal-redirect,
    temporal-redirect-code, upstream-hash-by, upstream-hash-by-subset, upstream-hash-by-subset-size, upstream-vhost, use-port-in-redirects,
    use-regex, x-forwarded-prefix]
  tuning: [auth-cache-duration, auth-cache-key, auth-keepalive, auth-keepalive-requests, auth-keepalive-share-vars, auth-keepalive-timeout,
    client-body-buffer-size, connection-proxy-header, enable-access-log, enable-opentelemetry, enable-rewrite-log, http2-push-preload,
    limit-rate, limit-rate-after, load-balance, modsecurity-transaction-id, opentelemetry-operation-name, opentelemetry-trust-incoming-span,
    proxy-body-size, proxy-buffer-size, proxy-buffering, proxy-buffers-number, proxy-busy-buffers-size, proxy-connect-timeout,
    proxy-http-version, proxy-max-temp-file-size, proxy-next-upstream, proxy-next-upstream-timeout, proxy-next-upstream-tries,
    proxy-read-timeout, proxy-request-buffering, proxy-send-timeout, proxy-ssl-ciphers, proxy-ssl-protocols, service-upstream, ssl-ciphers,
    ssl-prefer-server-ciphers]
  retired: [add-base-url, base-url-scheme, enable-influxdb, enable-opentracing, grpc-backend, influxdb-host, influxdb-measurement,
    influxdb-port, influxdb-server-name, mirror-uri, opentracing-trust-incoming-span, proxy-buffer-number, proxy-pass-params, rewrite-log,
    secure-backends, secure-verify-ca-secret, session-cookie-hash, upstream-fail-timeout, upstream-max-fails, vts-filter-key]
settings:
  guards: [block-cidrs, block-referers, block-user-agents, denylist-source-range, enable-modsecurity, enable-owasp-modsecurity-crs,
    global-auth-always-set-cookie, global-auth-method, global-auth-request-redirect, global-auth-response-headers, global-auth-signin,
    global-auth-signin-redirect-param, global-auth-snippet, global-auth-url, http-snippet, location-snippet, main-snippet,
    modsecurity-snippet, plugins, server-snippet, stream-snippet, whitelist-source-range]
  routing: [add-headers, compute-full-forwarded-for, custom-http-errors, disable-proxy-intercept-errors, enable-real-ip, force-ssl-redirect,
    forwarded-for-header, forwarded-for-proxy-protocol-header, forwarded-host-header, hide-headers, http-redirect-code, no-auth-locations,
    no-tls-redirect-locations, preserve-trailing-slash, proxy-add-original-uri-header, proxy-cookie-domain, proxy-cookie-path,
    proxy-real-ip-cidr, proxy-redirect-from, proxy-redirect-to, proxy-set-headers, relative-redirects, ssl-redirect, upstream-hash-by,
    upstream-hash-by-subset, upstream-hash-by-subset-size, use-forwarded-headers, use-port-in-redirects, use-proxy-protocol]
  tuning: [access-log-params, access-log-path, allow-backend-server-header, allow-cross-namespace-resources, allow-snippet-annotations,
    annotation-value-word-blocklist, annotations-risk-level, app-root, bind-address, brotli-level, brotli-min-length, brotli-types,
    client-body-buffer-size, client-body-timeout, client-header-buffer-size, client-header-timeout, datadog-collector-host,
    datadog-collector-port, datadog-environment, datadog-operation-name-override, datadog-priority-sampling, datadog-sample-rate,
    datadog-service-name, debug-connections, default-type, disable-access-log, disable-http-access-log, disable-ipv6, disable-ipv6-dns,
    disable-stream-access-log, enable-access-log-for-default-backend, enable-aio-write, enable-auth-access-log, enable-brotli,
    enable-dynamic-tls-records, enable-multi-accept, enable-ocsp, enable-opentelemetry, enable-opentracing, enable-serial-reloads,
    enable-syslog, enable-underscores-in-headers, enable-vts-status, error-log-level, error-log-path, generate-request-id,
    geoip2-autoreload-in-minutes, global-allowed-response-headers, global-auth-cache-duration, global-auth-cache-key, grpc-buffer-size-kb,
    gzip-disable, gzip-level, gzip-min-length, gzip-types, hsts, hsts-include-subdomains, hsts-max-age, hsts-preload, http-access-log-path,
    http2-max-concurrent-streams, http2-max-field-size, http2-max-header-size, http2-max-requests, ignore-invalid-headers,
    jaeger-baggage-header, jaeger-collector-host, jaeger-collector-port, jaeger-debug-header, jaeger-endpoint, jaeger-propagation-format,
    jaeger-sampler-host, jaeger-sampler-param, jaeger-sampler-port, jaeger-sampler-type, jaeger-service-name,
    jaeger-trace-baggage-header-prefix, jaeger-trace-context-header-name, keep-alive, keep-alive-requests, large-client-header-buffers,
    limit-conn-status-code, limit-conn-zone-variable, limit-rate, limit-rate-after, limit-req-status-code, load-balance,
    log-format-escape-json, log-format-escape-none, log-format-stream, log-format-upstream, lua-shared-dicts, map-hash-bucket-size,
    max-worker-connections, max-worker-open-files, nginx-status-ipv4-whitelist, nginx-status-ipv6-whitelist, opentelemetry-config,
    opentelemetry-operation-name, opentelemetry-trust-incoming-span, opentracing-location-operation-name, opentracing-operation-name,
    opentracing-trust-incoming-span, otel-max-export-batch-size, otel-max-queuesize, otel-sampler, otel-sampler-parent-based,
    otel-sampler-ratio, otel-schedule-delay-millis, otel-service-name, otlp-collector-host, otlp-collector-port, proxy-body-size,
    proxy-buffer-size, proxy-buffering, proxy-buffers-number, proxy-busy-buffers-size, proxy-connect-timeout,
    proxy-headers-hash-bucket-size, proxy-headers-hash-max-size, proxy-http-version, proxy-max-temp-file-size, proxy-next-upstream,
    proxy-next-upstream-timeout, proxy-next-upstream-tries, proxy-protocol-header-timeout, proxy-read-timeout, proxy-request-buffering,
    proxy-send-timeout, proxy-ssl-location-only, proxy-stream-next-upstream, proxy-stream-next-upstream-timeout,
    proxy-stream-next-upstream-tries, proxy-stream-responses, proxy-stream-timeout, retry-non-idempotent, reuse-port,
    server-name-hash-bucket-size, server-name-hash-max-size, server-tokens, service-upstream, skip-access-log-urls, ssl-buffer-size,
    ssl-ciphers, ssl-dh-param, ssl-early-data, ssl-ecdh-curve, ssl-protocols, ssl-reject-handshake, ssl-session-cache,
    ssl-session-cache-size, ssl-session-ticket-key, ssl-session-tickets, ssl-session-timeout, stream-access-log-path,
    strict-validate-path-type, syslog-host, syslog-port, upstream-keepalive-connections, upstream-keepalive-requests,
    upstream-keepalive-time, upstream-keepalive-timeout, use-geoip, use-geoip2, use-gzip, use-http2, variables-hash-bucket-size,
    variables-hash-max-size, worker-cpu-affinity, worker-processes, worker-shutdown-timeout, zipkin-collector-host, zipkin-collector-port,
    zipkin-sample-rate, zipkin-service-name]

# Annotations and keys that mean nothing without the one that they are listed under, and are lost with it. A final * is any suffix.
parameters:
  affinity: [affinity-*, session-cookie-*]
  auth-tls-secret: [auth-tls-*]
  auth-type: [auth-realm, auth-secret*]
  auth-url: [auth-always-set-cookie, auth-cache-*, auth-keepalive*, auth-method, auth-proxy-set-headers, auth-request-redirect,
    auth-response-headers, auth-signin*, auth-snippet]
  canary: [canary-*]
  custom-http-errors: [disable-proxy-intercept-errors]
  enable-cors: [cors-*]
  global-auth-url: [global-auth-*]
  global-rate-limit: [global-rate-limit-*]
  lua-resty-waf: [lua-resty-waf-*]
  mirror-target: [mirror-host, mirror-request-body]
  permanent-redirect: [permanent-redirect-code]
  proxy-redirect-from: [proxy-redirect-to]
  proxy-ssl-secret: [proxy-ssl-*]
  temporal-redirect: [temporal-redirect-code]
  upstream-hash-by: [upstream-hash-by-*]

# Keys that say what stands in front of the controller. No route can; the implementation has settings of its own for it.
frontEnd: [compute-full-forwarded-for, enable-real-ip, forwarded-for-header, forwarded-for-proxy-protocol-header, forwarded-host-header,
  proxy-add-original-uri-header, proxy-real-ip-cidr, use-forwarded-headers, use-proxy-protocol]

# What ingress-nginx 1.15.1 answers with `enable-cors` alone, read from internal/ingress/annotations/cors.
cors:
  methods: [GET, PUT, POST, DELETE, PATCH, OPTIONS]
  headers: [DNT, Keep-Alive, User-Agent, X-Requested-With, If-Modified-Since, Cache-Control, Content-Type, Range, Authorization]
  maxAge: 1728000

# What the controller does with a value that fails validation, which is on by default from 1.12. Read from the `Parse` of each package
# under internal/ingress/annotations. `flag`, `integer` and `addresses` are built in, and the other formats are below. A flag or an
# integer that is not listed counts as absent if it cannot be read.
validation:
  # The whole Ingress is left out.
  drops: {auth-realm: words, auth-secret-type: secretType, auth-type: authType, auth-url: urlWithVariables, client-body-buffer-size: size,
    connection-proxy-header: connection, from-to-www-redirect: flag, http2-push-preload: flag, limit-allowlist: addresses,
    limit-connections: integer, limit-rpm: integer, limit-rps: integer, limit-whitelist: addresses, load-balance: balancing,
    permanent-redirect: url, permanent-redirect-code: integer, proxy-ssl-secret: name, relative-redirects: flag, server-alias: serverNames,
    ssl-ciphers: ciphers, ssl-passthrough: flag, temporal-redirect: url, temporal-redirect-code: integer, upstream-hash-by: variables,
    upstream-vhost: regex, x-forwarded-prefix: pathWithCaptures}
  # Its paths answer 503.
  closes: {auth-method: method, auth-response-headers: headerNames, auth-secret: name}
  # The annotation counts as absent.
  ignores: {auth-signin: urlWithVariables, backend-protocol: protocol, canary-by-cookie: name, canary-by-header: name,
    canary-by-header-pattern: regex, canary-by-header-value: name, cors-allow-headers: headerNames, cors-allow-methods: methods,
    cors-expose-headers: exposedHeaders, custom-headers: name, proxy-body-size: size, satisfy: satisfy}
# Each must match the whole value.
formats:
  authType: '.*(basic|digest).*'
  balancing: '\s*(round_robin|chash|chashsubset|sticky_balanced|sticky_persistent|ewma)\s*'
  ciphers: '[\w !:+@=-]*'
  connection: ' *(close|keep-alive) *'
  exposedHeaders: '[\w *,-]+'
  headerNames: '[\w ,-]*'
  method: ' *(GET|HEAD|POST|PUT|PATCH|DELETE|CONNECT|OPTIONS|TRACE) *'
  methods: '[A-Za-z ,]+'
  name: '[\w .~/:-]*'
  origins: ' *(\*|(([a-z]+://)?(\*\.)?[A-Za-z0-9.-]*(:[0-9]+)?[ ,]*)*) *'
  pathWithCaptures: '[\w .~/:$-]*'
  protocol: '(?i)\s*(auto_http|https?|grpcs?|fcgi)\s*'
  regex: '[\w.~/:^$\[\](){}*+?|&=\\-]*'
  satisfy: '\s*(any|all)\s*'
  secretType: '.*auth-(file|map).*'
  serverNames: '[\w\s,.~/:^$\[\](){}*+?|&=\\-]*'
  size: '(?i) *[0-9]+ *[bkmg]? *'
  url: '[\w.~/:,?&=-]*'
  urlWithVariables: '[\w .~/:,?&=$-]*'
  variables: '[\w ${}-]*'
  words: '[\w .~/:-]*'

# An Ingress with an annotation above `annotations-risk-level` is left out. Any other annotation is of low risk.
risks:
  critical: [auth-snippet, configuration-snippet, modsecurity-snippet, server-snippet, stream-snippet]
  high: [auth-signin, auth-tls-error-page, auth-tls-match-cn, auth-url, mirror-host, mirror-target, modsecurity-transaction-id,
    proxy-ssl-name, server-alias, upstream-hash-by]
  medium: [affinity-mode, allowlist-source-range, app-root, auth-cache-duration, auth-cache-key, auth-proxy-set-headers, auth-realm,
    auth-request-redirect, auth-response-headers, auth-secret, auth-signin-redirect-param, auth-tls-secret, auth-tls-verify-client,
    canary-by-*, cors-allow-headers, cors-allow-methods, cors-allow-origin, cors-expose-headers, custom-headers, denylist-source-range,
    fastcgi-*, force-ssl-redirect, opentelemetry-operation-name, permanent-redirect, preserve-trailing-slash, proxy-body-size,
    proxy-cookie-*, proxy-next-upstream, proxy-redirect-*, proxy-ssl-ciphers, proxy-ssl-secret, rewrite-target, session-cookie-domain,
    session-cookie-expires, session-cookie-max-age, session-cookie-name, session-cookie-path, temporal-redirect, whitelist-source-range,
    x-forwarded-prefix]

# An Ingress with one of these in a host, a path or a Secret's name is left out, unless --deep-inspect is off. Read from
# internal/ingress/inspector/rules.go.
suspectText: '(?s)(alias|root).*;|/etc/(passwd|shadow|group|nginx|ingress-controller)|/var/run/secrets|_by_lua'

# The annotations of a Service that keep clients away from its balancer, with the value that does so, if not any. From the manuals of
# the cloud providers, and the chart's own examples of an internal Service.
balancerGuards:
  cloud.google.com/load-balancer-type: internal
  networking.gke.io/load-balancer-type: internal
  oci.oraclecloud.com/oci-network-security-groups: ''
  service.beta.kubernetes.io/alibaba-cloud-loadbalancer-address-type: intranet
  service.beta.kubernetes.io/aws-load-balancer-internal: ''
  service.beta.kubernetes.io/aws-load-balancer-scheme: internal
  service.beta.kubernetes.io/aws-load-balancer-security-groups: ''
  service.beta.kubernetes.io/azure-allowed-ip-ranges: ''
  service.beta.kubernetes.io/azure-allowed-service-tags: ''
  service.beta.kubernetes.io/azure-load-balancer-internal: ''
  service.beta.kubernetes.io/do-loadbalancer-allow-rules: ''
  service.beta.kubernetes.io/do-loadbalancer-deny-rules: ''
  service.beta.kubernetes.io/load-balancer-source-ranges: ''
  service.beta.kubernetes.io/oci-load-balancer-internal: ''
  service.beta.kubernetes.io/openstack-internal-load-balancer: ''
  service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type: private
  load-balancer.hetzner.cloud/disable-public-network: ''
