//! Whether a host's TLS goes to its backend unopened. A proxy in front of nginx does that, by the server's name.

use crate::routing::Tls;
use crate::routing::caveat::Caveats;
use crate::routing::read::ingress::servers::Server;
use crate::routing::read::ingress::source::IngressProxy;

const NAME: &str = "ssl-passthrough";

/// For one of the server's names.
pub fn read(proxy: &IngressProxy, server: &Server, name: &str, caveats: &mut Caveats) -> Option<Tls> {
    let passing = server
        .paths
        .iter()
        .filter(|path| path.behaviour().passes_tls_through && path.backend.is_some());
    let path = passing.min_by_key(|path| path.text.len())?;
    let ingress = &path.source.ingress;
    if path.text != "/" || name != server.hostname || name.is_empty() || name.starts_with('*') {
        let message = "ssl-passthrough works only for the path / of a plain host name, with no alias";
        caveats.doubt(
            NAME,
            ingress,
            path.problem(message)
                .help("remove the annotation, or give the host such a rule"),
        );
        return None;
    }
    let is_guarded = server.primaries().any(|source| source.behaviour.is_guarded());
    if is_guarded && !proxy.settings.is_on("enable-ssl-passthrough") {
        let message = "it has a guard, which holds over HTTPS only if the controller lacks --enable-ssl-passthrough, and the input does not show its flags";
        caveats.doubt(
            NAME,
            ingress,
            path.problem(message)
                .help("add the controller to the input, or remove the annotation that has no effect"),
        );
        return None;
    }
    Some(Tls::PassedThrough(Box::new(path.backend.clone()?)))
}
