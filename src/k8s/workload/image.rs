//! Container image references.

use crate::k8s::view::Container;
use crate::model::Version;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Image<'a> {
    pub repository: &'a str,
    pub tag: &'a str,
    pub digest: &'a str,
}

impl<'a> Image<'a> {
    pub fn of(container: Container<'a>) -> Self {
        Self::parse(container.image().text())
    }

    pub fn parse(reference: &'a str) -> Self {
        let (named, digest) = reference.split_once('@').unwrap_or((reference, ""));
        // A colon before the last slash belongs to the registry's port.
        let (repository, tag) = named
            .rsplit_once(':')
            .filter(|(_, tag)| !tag.contains('/'))
            .unwrap_or((named, ""));
        Self {
            repository,
            tag,
            digest,
        }
    }

    pub fn version(self) -> Option<Version> {
        self.tag.parse().ok()
    }

    /// Whether the path ends with these whole segments, in any registry. A final `*` stands for any suffix.
    pub fn is(self, name: &str) -> bool {
        match name.strip_suffix('*') {
            Some(stem) => self
                .repository
                .rsplit('/')
                .next()
                .is_some_and(|last| last.starts_with(stem)),
            None => self
                .repository
                .strip_suffix(name)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('/')),
        }
    }

    pub fn is_any(self, names: &[String]) -> bool {
        names.iter().any(|name| self.is(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_whole_segments_at_the_end_of_the_path() {
        let image = Image::parse("mirror.example.com:5000/library/traefik:v3.7@sha256:00");
        assert_eq!(
            (image.version(), image.digest),
            (Some(Version::new(3, 7, 0)), "sha256:00")
        );
        assert!(image.is("traefik") && image.is("trae*") && !image.is("fik"));
        assert!(!Image::parse("traefik/whoami").is("traefik"));
        assert_eq!(Image::parse("mirror.example.com:5000/traefik").tag, "");
    }
}
