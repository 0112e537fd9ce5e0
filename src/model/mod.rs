//! What every layer shares: objects, the stream that holds them, edits and findings.

mod body;
pub mod code;
mod command;
mod context;
pub mod credentials;
mod edit;
mod environment;
mod finding;
mod group;
pub mod header;
mod history;
mod host;
pub mod loose_file;
mod moves;
mod object;
mod path;
mod placeholder;
mod places;
mod problem;
pub mod secret;
mod shared_text;
mod spelling;
mod stream;
mod task;
mod unexamined;
mod value;
mod version;

pub use body::{Body, BodyText};
pub use code::Code;
pub use command::Command;
pub use context::{Context, Plan};
pub use edit::{Draft, Edit, Revision};
pub use environment::{Environment, Territories};
pub use finding::{Finding, Location, ObjectName, Severity};
pub use group::{Group, Viewpoint};
pub use header::Header;
pub use history::{History, Side};
pub use host::{is_host_annotation, package_index};
pub use moves::Moves;
pub use object::{Fields, Id, Kind, Object, Purpose, group_and_version};
pub use path::{Path, Step};
pub use placeholder::{is_placeholder, is_whole_placeholder};
pub use places::Place;
pub use problem::Problem;
pub use shared_text::SharedText;
pub use spelling::{NearMisses, did_you_mean, listed, listed_up_to, plural, type_of};
pub use stream::{Arrival, Lookup, Stream};
pub use task::Task;
pub use unexamined::Unexamined;
pub use value::{field, map_field, same};
pub use version::Version;

/// Parallel work is shared out in parts of this many objects, so that no thread is left with a long last one.
pub const OBJECTS_PER_TASK: usize = 64;
