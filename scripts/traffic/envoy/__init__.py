"""A stand-in for Envoy Gateway 1.9.0: it turns Gateway API's objects and Envoy Gateway's into a configuration of Envoy.

It follows that release's source, traps included, and shares nothing with lbfix. Comments name the files that it
follows: `gatewayapi/` is internal/gatewayapi, and `xds/` is internal/xds/translator. Backend objects count as enabled.
"""
