# The login servers whose endpoint depends on the proxy. From each product's guide to proxies.
#   nginx      the endpoints that nginx asks, of which the first is told the request in X-Original-URL alone
#   forwarded  the one that is told it in X-Forwarded-Proto, -Host and -Uri
#   envoy      the one that gets the request's own host, and its path after this text
#   lets202    it lets a request in with 202
- {product: Authelia, nginx: [/api/authz/auth-request, /api/verify], forwarded: /api/authz/forward-auth, envoy: /api/authz/ext-authz/}
- {product: authentik, nginx: [/outpost.goauthentik.io/auth/nginx], forwarded: /outpost.goauthentik.io/auth/traefik,
  envoy: /outpost.goauthentik.io/auth/envoy}
- {product: Tinyauth, nginx: [/api/auth/nginx], forwarded: /api/auth/traefik, envoy: '/api/auth/envoy?path='}
- {product: oauth2-proxy, nginx: [/oauth2/auth], lets202: true}
