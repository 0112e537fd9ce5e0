//! How one overlay counts on another without knowing it.

/// Work that an overlay declares, and that others leave to it if it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    /// Moving beta Ingresses to v1.
    MigrateIngresses,
    /// Upgrading ingress-nginx and its admission webhook, if the config asks for it.
    UpgradeNginx,
    /// Moving an Ingress's class from the annotation to the field.
    MoveClasses,
    /// Giving a controller the access that it lacks.
    GrantAccess,
}
