//! The ingress controllers of the input: which they are, what they need, and which Ingresses each serves.

pub mod classes;
pub mod controller;
pub mod istio;
pub mod needs;
pub mod nginx;
pub mod vendor;
