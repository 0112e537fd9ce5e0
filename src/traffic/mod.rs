//! The way from a balancer to a pod: one graph of its hops, the checks of each hop, and the trace of one request.

pub mod changes;
mod check;
mod facts;
mod graph;
pub mod hosts;
pub mod live;
pub mod proxies;
pub mod survey;
pub mod trace;

pub use check::all as check_all;
pub use graph::{Graph, READS};
