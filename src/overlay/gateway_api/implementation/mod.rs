//! What standard Gateway API has no word for, and the implementations that carry it in objects of their own.

pub mod traefik;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::plan::{Cors, Extension};
use crate::model::Problem;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Implementation {
    Traefik,
}

pub enum Policy<'a> {
    Allow(Vec<IpNet>),
    Deny(Vec<IpNet>),
    /// `is_one_file` if the Secret has a single key, of htpasswd lines.
    Passwords {
        secret: &'a str,
        realm: Option<&'a str>,
        is_one_file: bool,
    },
    AuthServer {
        url: &'a str,
        sign_in: Option<&'a str>,
        headers: Vec<&'a str>,
    },
    /// For each client address, as are the connections.
    Rate {
        requests: u32,
        seconds: u32,
        burst: u64,
    },
    Connections(u32),
    BodySize(u64),
    Cors(&'a Cors),
    /// The regex matches the whole path, and the target has `$1` for a capture.
    Rewrite {
        regex: &'a str,
        target: &'a str,
    },
}

/// The object with what differs from nginx; or why there is none.
pub type Carried = Result<(Extension, Option<Problem>), Problem>;

impl Implementation {
    pub fn carry(self, policy: &Policy) -> Carried {
        match self {
            Self::Traefik => traefik::carry(policy),
        }
    }

    /// What it needs for its objects to be read.
    pub fn preparation(self) -> &'static str {
        match self {
            Self::Traefik => traefik::PREPARATION,
        }
    }
}
