//! How near files are to each other: the same file, the same folder, its subfolders, and so on outward.

use std::ops::Range;

/// A file, as the folders that lead to it.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub folders: Vec<String>,
}

/// Places are ranked by folder, so that the files in or below any folder have consecutive ranks.
#[derive(Default)]
pub struct Places {
    /// For each place, ever wider ranges of ranks: its own, its folder's, those in or below its folder,
    /// and then the same two for each folder above.
    outward: Vec<Vec<Range<usize>>>,
    places: Vec<Place>,
}

impl Places {
    pub fn new(places: &[Place]) -> Self {
        let mut order: Vec<usize> = (0..places.len()).collect();
        order.sort_by_key(|&place| &places[place].folders);
        let ranked: Vec<&[String]> = order.iter().map(|&place| &places[place].folders[..]).collect();
        let mut outward = vec![Vec::new(); places.len()];
        for (rank, &place) in order.iter().enumerate() {
            outward[place].push(rank..rank + 1);
            let folders = ranked[rank];
            for depth in (0..=folders.len()).rev() {
                let folder = &folders[..depth];
                let start = ranked.partition_point(|other| *other < folder);
                let inside = ranked[start..].partition_point(|other| *other == folder);
                let inside_or_below = ranked[start..].partition_point(|other| other.starts_with(folder));
                outward[place].extend([start..start + inside, start..start + inside_or_below]);
            }
        }
        Self {
            outward,
            places: places.to_vec(),
        }
    }

    pub fn folders(&self, place: usize) -> &[String] {
        &self.places[place].folders
    }

    pub fn rank(&self, place: usize) -> usize {
        self.outward[place][0].start
    }

    /// The ranges of ranks around a place, nearest first.
    pub fn outward_from(&self, place: usize) -> &[Range<usize>] {
        &self.outward[place]
    }

    /// The index of the first range around `from` that holds `to`.
    pub fn distance(&self, from: usize, to: usize) -> usize {
        let rank = self.rank(to);
        self.outward[from]
            .iter()
            .take_while(|ranks| !ranks.contains(&rank))
            .count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearness_goes_from_the_file_outward() {
        let folders = [
            "k8s/dev",
            "k8s/dev",
            "k8s/dev/more",
            "k8s",
            "k8s/prod",
            "k8s/base",
            "other",
        ];
        let places = Places::new(&folders.map(|path| Place {
            folders: path.split('/').map(str::to_owned).collect(),
        }));
        let distances: Vec<usize> = (0..folders.len()).map(|to| places.distance(0, to)).collect();
        assert_eq!(distances, [0, 1, 2, 3, 4, 4, 6]);
    }
}
