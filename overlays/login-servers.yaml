# The login servers that have one endpoint for nginx, which tells them the request in X-Original-URL, and another for proxies that
# tell it in X-Forwarded-Proto, -Host and -Uri. From each product's guide to proxies.
- {product: Authelia, originalUrl: /api/authz/auth-request, forwarded: /api/authz/forward-auth}
- {product: authentik, originalUrl: /outpost.goauthentik.io/auth/nginx, forwarded: /outpost.goauthentik.io/auth/traefik}
- {product: Tinyauth, originalUrl: /api/auth/nginx, forwarded: /api/auth/traefik}
