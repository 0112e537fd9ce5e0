//! Who may do what: rules, roles, bindings and the accounts that they name.

pub mod access;
pub mod account;
pub mod grant;
pub mod role;
