# packaging/build-image builds this, from a folder that holds the static binary, `licenses` and `passwd`.
FROM scratch
COPY lbfix /lbfix
COPY licenses /licenses
# kpt and kustomize start a function as `nobody`, by name.
COPY passwd /etc/passwd
# By number, as a pod with runAsNonRoot needs it.
USER 65534:65534
ENTRYPOINT ["/lbfix"]
