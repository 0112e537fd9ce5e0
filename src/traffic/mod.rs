//! The way from a balancer to a pod: one graph of its hops, the checks of each hop, and the trace of one request.

mod check;
mod facts;
mod graph;
pub mod hosts;
mod proxies;
pub mod trace;

pub use check::all as check_all;
pub use graph::{Graph, READS};
