//! What kustomize trees and Helm charts share: sources render objects, and those should become what the pipe gives.

pub mod absence;
pub mod clusters;
pub mod complaint;
mod deployed;
pub mod difference;
pub mod helm;
pub mod kustomize;
mod noise;
pub mod pipe;
pub mod rendering;
mod rounds;
pub mod withhold;
