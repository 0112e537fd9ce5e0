//! Istio's Gateways, VirtualServices and DestinationRules.

use super::common::{ObjectReference, StringMap};
use super::field::{Field, views};

views! {
    pub struct IstioGateway: of;
    pub struct IstioServer;
    pub struct VirtualService: of;
    /// An item of `http`, `tls` or `tcp`.
    pub struct IstioRoute;
    pub struct IstioMatch;
    /// One of `exact`, `prefix` and `regex`.
    pub struct StringMatch: new;
    /// An item of a route's `route`, or a mirror.
    pub struct Destination;
    pub struct DestinationRule: of;
    pub struct Subset;
}

impl<'a> IstioGateway<'a> {
    pub fn selector(self) -> StringMap<'a> {
        StringMap(self.key("spec").key("selector"))
    }

    pub fn servers(self) -> impl Iterator<Item = IstioServer<'a>> {
        self.key("spec").key("servers").items().map(IstioServer)
    }
}

impl<'a> IstioServer<'a> {
    pub fn hosts(self) -> Field<'a> {
        self.key("hosts")
    }

    pub fn port(self) -> Field<'a> {
        self.key("port").key("number")
    }

    pub fn protocol(self) -> Field<'a> {
        self.key("port").key("protocol")
    }

    pub fn credential_name(self) -> Field<'a> {
        self.key("tls").key("credentialName")
    }

    pub fn https_redirect(self) -> Field<'a> {
        self.key("tls").key("httpsRedirect")
    }

    pub fn tls_mode(self) -> Field<'a> {
        self.key("tls").key("mode")
    }

    pub fn passes_tls_through(self) -> bool {
        self.tls_mode().text().ends_with("PASSTHROUGH")
    }
}

impl<'a> VirtualService<'a> {
    pub fn hosts(self) -> Field<'a> {
        self.key("spec").key("hosts")
    }

    pub fn gateways(self) -> Field<'a> {
        self.key("spec").key("gateways")
    }

    pub fn export_to(self) -> Field<'a> {
        self.key("spec").key("exportTo")
    }

    pub fn http(self) -> impl Iterator<Item = IstioRoute<'a>> {
        self.key("spec").key("http").items().map(IstioRoute)
    }

    /// Those of every protocol.
    pub fn routes(self) -> impl Iterator<Item = IstioRoute<'a>> {
        let sections = ["http", "tls", "tcp"].map(|section| self.key("spec").key(section));
        sections.into_iter().flat_map(Field::items).map(IstioRoute)
    }

    /// Its own, and those of its matches.
    pub fn gateway_references(self) -> impl Iterator<Item = Field<'a>> {
        let of_matches = self.routes().flat_map(IstioRoute::matches).map(IstioMatch::gateways);
        std::iter::once(self.gateways())
            .chain(of_matches)
            .flat_map(Field::items)
    }
}

impl<'a> IstioRoute<'a> {
    pub fn matches(self) -> impl Iterator<Item = IstioMatch<'a>> {
        self.key("match").items().map(IstioMatch)
    }

    pub fn destinations(self) -> impl Iterator<Item = Destination<'a>> {
        self.key("route").items().map(Destination)
    }

    /// Where copies of its requests go.
    pub fn mirrors(self) -> impl Iterator<Item = Destination<'a>> {
        let lone = Some(self.key("mirror")).filter(|mirror| !mirror.is_null());
        self.key("mirrors").items().chain(lone).map(Destination)
    }

    pub fn delegate(self) -> ObjectReference<'a> {
        ObjectReference(self.key("delegate"))
    }

    pub fn redirect(self) -> Field<'a> {
        self.key("redirect")
    }

    pub fn direct_response(self) -> Field<'a> {
        self.key("directResponse")
    }

    pub fn rewrite(self) -> Field<'a> {
        self.key("rewrite")
    }
}

impl<'a> IstioMatch<'a> {
    pub fn uri(self) -> StringMatch<'a> {
        StringMatch(self.key("uri"))
    }

    pub fn scheme(self) -> StringMatch<'a> {
        StringMatch(self.key("scheme"))
    }

    pub fn method(self) -> StringMatch<'a> {
        StringMatch(self.key("method"))
    }

    pub fn authority(self) -> StringMatch<'a> {
        StringMatch(self.key("authority"))
    }

    pub fn headers(self) -> StringMap<'a> {
        StringMap(self.key("headers"))
    }

    pub fn without_headers(self) -> StringMap<'a> {
        StringMap(self.key("withoutHeaders"))
    }

    pub fn source_labels(self) -> StringMap<'a> {
        StringMap(self.key("sourceLabels"))
    }

    pub fn source_namespace(self) -> Field<'a> {
        self.key("sourceNamespace")
    }

    pub fn query_parameters(self) -> StringMap<'a> {
        StringMap(self.key("queryParams"))
    }

    pub fn port(self) -> Field<'a> {
        self.key("port")
    }

    pub fn gateways(self) -> Field<'a> {
        self.key("gateways")
    }

    pub fn ignores_uri_case(self) -> bool {
        self.key("ignoreUriCase").is_true()
    }
}

impl<'a> StringMatch<'a> {
    pub fn exact(self) -> Field<'a> {
        self.key("exact")
    }

    pub fn prefix(self) -> Field<'a> {
        self.key("prefix")
    }

    pub fn regex(self) -> Field<'a> {
        self.key("regex")
    }
}

impl<'a> Destination<'a> {
    /// A lone `mirror` has its fields in place.
    fn fields(self) -> Field<'a> {
        if self.key("host").is_present() {
            self.0
        } else {
            self.key("destination")
        }
    }

    pub fn host(self) -> Field<'a> {
        self.fields().key("host")
    }

    pub fn subset(self) -> Field<'a> {
        self.fields().key("subset")
    }

    pub fn port(self) -> Field<'a> {
        self.fields().key("port").key("number")
    }

    pub fn weight(self) -> Field<'a> {
        self.key("weight")
    }
}

impl<'a> DestinationRule<'a> {
    pub fn host(self) -> Field<'a> {
        self.key("spec").key("host")
    }

    pub fn subsets(self) -> impl Iterator<Item = Subset<'a>> {
        self.key("spec").key("subsets").items().map(Subset)
    }
}

impl<'a> Subset<'a> {
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn labels(self) -> StringMap<'a> {
        StringMap(self.key("labels"))
    }
}
