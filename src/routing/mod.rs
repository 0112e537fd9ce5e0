//! One model of routing. A reader for each router fills a [`RouteTable`], [`RouteTable::answer`] says what a request
//! gets, and two tables are compared by their answers to the requests at the edges of each rule.

mod answer;
pub mod caveat;
pub mod compare;
mod headers;
pub mod kind;
pub mod login_servers;
mod matching;
mod policy;
pub mod probes;
pub mod read;
mod request;
mod table;
mod url_path;

pub use answer::{Answer, Reply, keeps_out};
pub use headers::HeaderChanges;
pub use matching::{Condition, HostFit, HostName, PathMatch, Pattern, TextMatch};
pub use policy::*;
pub use request::{FORWARDED_PROTO, METHODS, Request, is_header_name};
pub use table::*;
pub use url_path::{PathReading, decode};
