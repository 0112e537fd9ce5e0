//! The Gateway as it will be, read from the objects that were written and those that the input has.

use serde_json::Value;

use crate::engine::{Arrival, Place, Stream};
use crate::k8s::kinds;
use crate::model::{Id, Object, Path, Purpose};
use crate::overlay::gateway_api::write::{RouteWriter, WrittenObjects};
use crate::routing::RouteTable;
use crate::routing::read::gateway::RouteReader;
use crate::routing::read::gateway::listeners::Listeners;
use crate::schema;

pub struct ReadBack {
    pub table: RouteTable,
    /// The objects from this one on were written in this run.
    first_new: Id,
}

impl ReadBack {
    pub fn of(writer: &RouteWriter, written: &WrittenObjects) -> Self {
        let of_input = |object: &Object| in_namespace(object.value(), object.namespace());
        let mut objects: Vec<Arrival> = writer
            .existing
            .all()
            .iter()
            .filter(|object| !object.is(kinds::GATEWAY))
            .map(of_input)
            .collect();
        // A listener may admit routes by their namespace's labels.
        if !writer.home.gateways.is_empty() {
            objects.extend(writer.stream.of_kinds(&[kinds::NAMESPACE]).iter().map(of_input));
        }
        objects.extend(
            written
                .gateways()
                .map(|(value, namespace)| in_namespace(value, namespace)),
        );
        objects.extend(
            writer
                .home
                .gateways
                .iter()
                .skip(written.gateways().count())
                .map(of_input),
        );
        let first_new = Id(objects.len());
        objects.extend(
            written
                .others()
                .map(|(value, namespace)| in_namespace(value, namespace)),
        );

        let stream = Stream::new(objects, &[Place::default()], None, schema::is_cluster_scoped);
        let gateways: Vec<Listeners> = stream
            .of_kinds(&[kinds::GATEWAY])
            .iter()
            .map(|gateway| Listeners::of(&stream, gateway, Vec::new()))
            .collect();
        let routes = stream.of_kinds(&[kinds::HTTP_ROUTE, kinds::GRPC_ROUTE, kinds::TLS_ROUTE]);
        let mut table = RouteReader::new(&stream, writer.emitter.profile()).table(&gateways, &routes);
        // A finding asks for the implementation to trust the proxies that the controller does.
        table.manner.trusted_proxies = writer
            .group
            .settings
            .forwarded_address()
            .and_then(|(_, trusted)| trusted);
        Self { table, first_new }
    }

    pub fn is_new(&self, route: &Object) -> bool {
        route.id >= self.first_new
    }
}

fn in_namespace(value: &Value, namespace: &str) -> Arrival {
    let (mut value, field) = (value.clone(), Path::from("metadata.namespace"));
    if field.get(&value).as_str().is_none_or(str::is_empty) {
        field.put(&mut value, namespace.into());
    }
    Arrival {
        body: value.into(),
        purpose: Purpose::Manifest,
        place: 0,
    }
}
