//! Which implementation will serve a class's routes.

use super::options::Options;
use super::remarks::Remarks;
use super::select::ClassGroup;
use crate::engine::Stream;
use crate::k8s::view::{GatewayClass, Ingress};
use crate::model::{Problem, Severity};
use crate::routing::kind;
use crate::routing::read::gateway::profile::Profile;

#[derive(Clone, Copy)]
pub struct ImplementationChoice {
    pub profile: &'static Profile,
    /// The option names it, and so asks for its own objects.
    pub is_named: bool,
}

/// The option's, else that of the GatewayClass in the input, else that which the class's name suggests. One
/// implementation takes no notice of another's policies, so where the first two differ no host moves.
pub fn choose(
    stream: &Stream,
    options: &Options,
    group: &ClassGroup,
    class: &str,
    remarks: &mut Remarks,
) -> ImplementationChoice {
    let (of_class, object) = Profile::of_class(stream, group.first, class);
    let Some(profile) = options.implementation.map(|name| name.profile()) else {
        return ImplementationChoice {
            profile: of_class,
            is_named: false,
        };
    };
    if of_class.is_known() && of_class.name != profile.name {
        let (theirs, named) = (&of_class.title, &profile.title);
        let help = "correct `implementation` or the class";
        match object {
            Some(object) => {
                let problem = Problem::new(format!(
                    "the class {class} is served by {theirs}, and `implementation` names {named}"
                ));
                remarks.block(
                    "a class of another implementation",
                    &object,
                    problem.at(GatewayClass::of(&object).controller_name()).help(help),
                );
            }
            None => {
                let message = format!(
                    "the class {class} is called like one of {theirs}, where nothing that is written for {named} would hold, its guards included"
                );
                let problem = Problem::new(message)
                    .at(Ingress::of(group.first).spec())
                    .help(format!("{help}, or add the GatewayClass to the input"));
                remarks.differ(
                    kind::IMPLEMENTATION,
                    group.first,
                    problem.with_severity(Severity::Warning),
                );
            }
        }
    }
    ImplementationChoice {
        profile,
        is_named: true,
    }
}
