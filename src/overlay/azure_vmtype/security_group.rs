//! The node security group. The Azure provider creates none on a virtual network that it does not own,
//! and the cloud provider then fails with "nsg ... not found". No manifest can create it.

use std::collections::HashMap;

use serde_json::Value;

use super::kinds::{AZURE_CLUSTER, CLUSTER, CLUSTER_LABEL};
use crate::engine::Context;
use crate::k8s::validity;
use crate::k8s::view::Metadata;
use crate::model::{Fields, Finding, Object, code};
use crate::wording::Command;

const OWNER_TAG: &str = "sigs.k8s.io_cluster-api-provider-azure_cluster_";

pub fn report(cx: &mut Context) {
    let clusters = cx.stream.of_kinds(&[CLUSTER]);
    let by_infrastructure: HashMap<_, _> = clusters
        .iter()
        .map(|cluster| {
            (
                (cluster.namespace(), cluster["spec"]["infrastructureRef"]["name"].text()),
                cluster.name(),
            )
        })
        .collect();
    for azure in cx.editable(&[AZURE_CLUSTER]) {
        let label = Metadata::of(&azure).labels().get(CLUSTER_LABEL).as_str();
        let cluster_name = by_infrastructure
            .get(&(azure.namespace(), azure.name()))
            .copied()
            .or(label);
        let mistyped = validity::check_spec(&azure).err();
        if let Some(finding) = mistyped.or_else(|| missing_group(&azure, cluster_name.unwrap_or(azure.name()))) {
            cx.report(finding);
        }
    }
}

fn missing_group(azure: &Object, cluster_name: &str) -> Option<Finding> {
    let spec = &azure["spec"];
    let network = &spec["networkSpec"];
    let vnet = &network["vnet"];
    let own_group = given(&spec["resourceGroup"]).unwrap_or(azure.name());
    let vnet_group = given(&vnet["resourceGroup"]).unwrap_or(own_group);
    let is_owned = vnet["tags"][format!("{OWNER_TAG}{cluster_name}")] == "owned";
    let (field, sign) = if given(&vnet["id"]).is_some() && !is_owned {
        (
            "spec.networkSpec.vnet.id",
            "has an id and no tag that this cluster owns it, so it exists already",
        )
    } else if !vnet_group.eq_ignore_ascii_case(own_group) {
        (
            "spec.networkSpec.vnet.resourceGroup",
            "is in another resource group, so it probably exists already",
        )
    } else {
        return None;
    };

    let subnets = network["subnets"].items();
    let subnet = subnets
        .iter()
        .find(|subnet| matches!(subnet["role"].text(), "node" | "cluster"))
        .unwrap_or(&Value::Null);
    let default_name = format!(
        "{}-{}",
        azure.name(),
        if subnet["role"] == "cluster" { "nsg" } else { "node-nsg" }
    );
    let name = given(&subnet["securityGroup"]["name"]).unwrap_or(&default_name);
    let message = format!(
        "the virtual network {sign}; nothing then creates the security group {name} in resource group {vnet_group}, \
         and without it LoadBalancer Services stay pending"
    );
    let command = Command::new("az network nsg create")
        .option("--resource-group", vnet_group)
        .option("--name", name)
        .option_if("--location", given(&spec["location"]));
    Some(
        azure
            .finding(code::AZURE_SECURITY_GROUP, field, message)
            .help(format!("unless it exists, run {command}")),
    )
}

fn given(field: &Value) -> Option<&str> {
    field.as_str().filter(|text| !text.is_empty())
}
