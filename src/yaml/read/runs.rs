//! The lengths of indentation and of unquoted words, which make up most of a manifest. They are too short for `memchr`
//! to pay, so eight bytes at a time are tested as one number.

const LOW_BITS: u64 = u64::from_le_bytes([0x01; 8]);
const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);

/// How many spaces the bytes start with.
#[inline(always)]
pub fn spaces(bytes: &[u8]) -> usize {
    run(bytes, |eight| eight ^ repeated(b' '))
}

/// How many bytes come before the first line break, `:` or `#`, given that there is no other control character.
#[inline(always)]
pub fn words(bytes: &[u8]) -> usize {
    run(bytes, |eight| {
        less_than(eight, b' ') | equal_to(eight, b':') | equal_to(eight, b'#')
    })
}

/// The lowest bit that `ends` sets is in the byte that ends the run. A zero byte must end it.
#[inline(always)]
fn run(bytes: &[u8], ends: impl Fn(u64) -> u64) -> usize {
    let (chunks, rest) = bytes.as_chunks();
    let mut length = 0;
    for &chunk in chunks {
        match ends(u64::from_le_bytes(chunk)) {
            0 => length += 8,
            bits => return length + bits.trailing_zeros() as usize / 8,
        }
    }
    let padded = rest.iter().rfold(0, |later, &byte| later << 8 | u64::from(byte));
    length + ends(padded).trailing_zeros() as usize / 8
}

fn repeated(byte: u8) -> u64 {
    LOW_BITS * u64::from(byte)
}

/// Marks the first byte below the ASCII limit, as only that borrows in the subtraction. Later marks may be wrong.
fn less_than(eight: u64, limit: u8) -> u64 {
    eight.wrapping_sub(repeated(limit)) & !eight & HIGH_BITS
}

fn equal_to(eight: u64, byte: u8) -> u64 {
    less_than(eight ^ repeated(byte), 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_byte_at_any_place_ends_a_run_as_it_does_byte_by_byte() {
        for filler in [b' ', b'a', b';', 0x80, 0xff] {
            for (byte, at, after) in (0..=255).flat_map(|b| (0..18).flat_map(move |at| [(b, at, 0), (b, at, 9)])) {
                let bytes = [vec![filler; at], vec![byte], vec![filler; after]].concat();
                let count = |is_inside: fn(&&u8) -> bool| bytes.iter().take_while(is_inside).count();
                assert_eq!(spaces(&bytes), count(|byte| **byte == b' '), "{bytes:?}");
                assert_eq!(
                    words(&bytes),
                    count(|byte| **byte >= b' ' && !b":#".contains(byte)),
                    "{bytes:?}"
                );
            }
        }
    }
}
