//! The objects of a run as one stream, how they are found in it, and the only way to change them.

mod cluster_sources;
mod context;
mod edit;
mod environment;
mod folders;
mod group;
mod history;
mod index;
mod inventory;
mod moves;
mod places;
mod stream;
mod task;
mod tracking;

pub use cluster_sources::{ClusterSources, Hold, UNREAD_VALUES};
pub use context::{Context, RunSettings};
pub use edit::{Draft, Edit, Revision};
pub use environment::{Environment, Territories};
pub use folders::{is_shared_name, named_cluster, named_stage};
pub use group::{Group, Viewpoint};
pub use history::{History, Side};
pub use inventory::{CountedHost, GatewayMove, HostState, Inventory, Renewal};
pub use moves::Moves;
pub use places::Place;
pub use stream::{Arrival, Lookup, Stream};
pub use task::Task;
pub use tracking::{is_host_annotation, package_index};
