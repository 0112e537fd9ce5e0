"""The oracle: real nginx, set up as ingress-nginx 1.15.1 would set it up. It shares no code with lbfix.

The controller and its Lua are not run. `servers` follows the controller, and `config` says in plain directives what the
template and the Lua do. Snippets are pasted where the template has them, and `headers` stands in for the one module
that they often use and this nginx lacks.
"""
