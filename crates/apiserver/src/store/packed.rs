//! JSON that is kept in memory as its difference from a model. A set's servers, and the versions of one
//! server, are nearly the same text.

use bytes::Bytes;
use lz4_flex::block::{compress_with_dict, decompress_with_dict};

/// LZ4 looks no further back than this.
const LONGEST: usize = 64 << 10;
/// A text that cannot be made this many times smaller is kept whole, as a model for those that follow.
const LEAST_GAIN: usize = 3;

pub struct Packed {
    model: Bytes,
    /// `None` if the text is the model itself.
    difference: Option<Box<[u8]>>,
    length: usize,
}

impl Packed {
    pub fn whole(text: Bytes) -> Self {
        Self { length: text.len(), model: text, difference: None }
    }

    /// The same text with the model of `other`, if the two are alike.
    pub fn modelled_on(&self, other: &Self) -> Option<Self> {
        // A short text must not keep a long model alive.
        if self.length > LONGEST || other.model.len() > 2 * self.length {
            return None;
        }
        let text = self.text();
        let difference = compress_with_dict(&text, &other.model);
        let packed = (difference.len() * LEAST_GAIN <= self.length).then(|| Self {
            model: other.model.clone(),
            difference: Some(difference[..].into()),
            length: self.length,
        });
        // The next version is made from this, so it is not taken on trust.
        packed.filter(|packed| packed.text() == text)
    }

    pub fn text(&self) -> Bytes {
        let Some(difference) = &self.difference else { return self.model.clone() };
        decompress_with_dict(difference, self.length, &self.model).unwrap_or_default().into()
    }

    /// Of the text.
    pub fn length(&self) -> usize {
        self.length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(seed: u64, length: usize) -> Vec<u8> {
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..length).map(|_| rng.alphanumeric() as u8).collect()
    }

    fn whole(parts: &[&[u8]]) -> Packed {
        Packed::whole(parts.concat().into())
    }

    #[test]
    fn a_line_of_versions_shares_the_first_as_its_model() {
        let (head, tail) = (noise(1, 600), noise(2, 700));
        let first = whole(&[&head, &tail]);
        let mut last = first.modelled_on(&first).unwrap();
        for version in 0..100 {
            let next = whole(&[&head, &noise(version + 3, version as usize), &tail]);
            last = next.modelled_on(&last).unwrap();
            assert_eq!((last.text(), last.length()), (next.text(), next.length()));
            assert_eq!(last.model.as_ptr(), first.model.as_ptr());
            assert!(last.difference.as_ref().unwrap().len() < 40 + version as usize);
        }
    }

    #[test]
    fn an_unlike_or_much_longer_model_is_not_used() {
        let (text, other) = (noise(1, 1000), noise(2, 2000));
        for model in [whole(&[&other]), whole(&[&other, &text]), whole(&[])] {
            assert!(whole(&[&text]).modelled_on(&model).is_none());
        }
    }
}
