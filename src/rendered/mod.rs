//! What kustomize trees and Helm charts share: sources render objects, and those should become what the pipe gives.

pub mod absence;
pub mod complaint;
pub mod difference;
pub mod hold;
pub mod pipe;
pub mod whole;
