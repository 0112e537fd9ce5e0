//! What every layer shares: values and their paths, objects, and findings.

mod base_folder;
mod body;
pub mod code;
pub mod file_names;
mod finding;
pub mod header;
pub mod loose_file;
mod object;
mod path;
mod placeholder;
mod problem;
mod shared_text;
mod unexamined;
mod value;
mod version;

pub use base_folder::BaseFolder;
pub use body::{Body, BodyText};
pub use code::Code;
pub use finding::{AffectedTraffic, ExampleRequest, Finding, Location, ObjectName, Severity};
pub use header::Header;
pub use object::{Contents, Fields, Id, Kind, Object, Purpose, group_and_version};
pub use path::{Path, Step};
pub use placeholder::{is_filled_in_later, is_placeholder, is_whole_placeholder};
pub use problem::Problem;
pub use shared_text::SharedText;
pub use unexamined::Unexamined;
pub use value::{compact_copy, each_text, field, field_mut, map_field, reserve_one, same};
pub use version::Version;

/// Parallel work is shared out in parts of this many objects, so that no thread is left with a long last one.
pub const OBJECTS_PER_TASK: usize = 64;
