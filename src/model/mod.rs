//! What every layer shares: objects, the stream that holds them, edits and findings.

pub mod code;
mod command;
mod context;
mod edit;
mod finding;
mod group;
mod host;
pub mod loose_file;
mod object;
mod path;
mod places;
mod problem;
pub mod secret;
mod spelling;
mod stream;
mod task;
mod unexamined;
mod value;
mod version;

pub use code::Code;
pub use command::Command;
pub use context::{Context, Plan};
pub use edit::{Draft, Edit};
pub use finding::{Finding, Location, ObjectName, Severity};
pub use group::Group;
pub use host::{is_host_annotation, package_index, package_path};
pub use object::{Fields, Id, Kind, Object, Standing, group_and_version};
pub use path::{Moves, Path, Step};
pub use places::Place;
pub use problem::Problem;
pub use spelling::{NearMisses, did_you_mean, listed, listed_up_to, plural, type_of};
pub use stream::{History, Lookup, Side, Stream};
pub use task::Task;
pub use unexamined::Unexamined;
pub use value::{field, same};
pub use version::Version;
