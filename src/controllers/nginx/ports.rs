//! The TCP and UDP ports that the controller forwards to Services, from its ConfigMaps or its chart's `tcp` and `udp`.

use super::balancer;
use super::chart::ChartRelease;
use super::settings::is_named;
use crate::controllers::classes::Installations;
use crate::controllers::controller::Controller;
use crate::engine::Stream;
use crate::k8s::view::{ConfigMap, Service, ServicePort, StringMap};
use crate::model::{Fields, Object, Path};

const PROTOCOLS: [(&str, &str); 2] = [("TCP", "tcp"), ("UDP", "udp")];

#[derive(Clone, Default)]
pub struct ForwardedPorts {
    pub seen: Vec<ForwardedPort>,
    /// The ConfigMaps that a flag names and the input lacks.
    pub unseen: Vec<String>,
}

#[derive(Clone)]
pub struct ForwardedPort {
    /// `TCP` or `UDP`.
    pub protocol: &'static str,
    pub number: String,
    /// As in `mail/postfix:25`, perhaps with `:PROXY` after it.
    pub target: String,
    /// The port of the controller's balancer that leads to it, if the input shows one.
    pub exposed_as: Option<u16>,
    pub object: Object,
    pub field: Path,
}

impl ForwardedPorts {
    pub fn of_controller(stream: &Stream, installed: &Installations, controller: &Controller) -> Self {
        let mut ports = Self::default();
        for (protocol, key) in PROTOCOLS {
            let Some(named) = controller.flags.non_empty(&format!("{key}-services-configmap")) else {
                continue;
            };
            let is_it = |config: &&Object| is_named(named, config) && stream.are_related(config, &controller.workload);
            match installed.config_maps(stream).iter().find(is_it) {
                Some(config) => ports.add(protocol, config, ConfigMap::of(config).data(), &Path::clone),
                None => ports.unseen.push(named.to_owned()),
            }
        }
        if !ports.seen.is_empty() {
            let services = balancer::services_of(stream, installed, &controller.workload);
            let exposing = services
                .iter()
                .map(Service::of)
                .filter(|service| service.service_type().text() == "LoadBalancer");
            let exposed: Vec<_> = exposing.flat_map(Service::ports).collect();
            let number_of = |own: &ServicePort| {
                let named = || {
                    controller
                        .container()
                        .ports()
                        .find(|port| port.name().value() == own.target_port().value())
                };
                own.target_number().or_else(|| named()?.number().value().as_i64())
            };
            for port in &mut ports.seen {
                let leading = exposed.iter().find(|own| {
                    own.protocol() == port.protocol
                        && number_of(own).is_some_and(|number| number.to_string() == port.number)
                });
                port.exposed_as = leading.and_then(|own| own.port().value().printed().parse().ok());
            }
        }
        ports
    }

    /// The chart adds each to its Service.
    pub fn of_release(release: &ChartRelease) -> Self {
        let mut ports = Self::default();
        for (protocol, key) in PROTOCOLS {
            ports.add(
                protocol,
                &release.object,
                release.values().forwarded_ports(key),
                &|field| release.field_of(field),
            );
        }
        let given = PROTOCOLS.iter().filter_map(|(_, key)| {
            Some(
                release
                    .flags()
                    .non_empty(&format!("{key}-services-configmap"))?
                    .to_owned(),
            )
        });
        ports.unseen = given.collect();
        ports
    }

    fn add(&mut self, protocol: &'static str, object: &Object, map: StringMap, field_of: &dyn Fn(&Path) -> Path) {
        self.seen.extend(map.pairs().map(|(number, target)| ForwardedPort {
            protocol,
            field: field_of(&map.path().key(&number)),
            exposed_as: number.parse().ok(),
            number,
            target,
            object: object.clone(),
        }));
    }
}
