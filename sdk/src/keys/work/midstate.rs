//! SHA-256 of one prefix followed by each decimal number in turn, hashing the prefix only once.

use std::ops::Range;

use sha2::block_api::compress256;

const BLOCK: usize = 64;

/// FIPS 180-4, section 5.3.3.
const INITIAL_STATE: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

pub(super) struct Midstate {
    /// The hash state after the prefix's whole blocks.
    state: [u32; 8],
    /// The rest of the prefix.
    rest: Vec<u8>,
    prefix_len: usize,
}

impl Midstate {
    pub(super) fn after(prefix: &[u8]) -> Self {
        let (blocks, rest) = prefix.as_chunks();
        let mut state = INITIAL_STATE;
        compress256(&mut state, blocks);
        Self { state, rest: rest.to_vec(), prefix_len: prefix.len() }
    }

    /// The first of `numbers` whose digest starts with `bits` zero bits, for `bits` up to 32.
    pub(super) fn first_hit(&self, mut numbers: Range<u64>, bits: u32) -> Option<u64> {
        let (mut tail, mut digits) = self.tail(numbers.start);
        numbers.find(|number| {
            let mut state = self.state;
            compress256(&mut state, tail.as_chunks().0);
            if !increment(&mut tail[digits.clone()]) {
                (tail, digits) = self.tail(number + 1);
            }
            state[0].leading_zeros() >= bits
        })
    }

    /// The padded last blocks of the message that ends in `number`, and where its digits are.
    fn tail(&self, number: u64) -> (Vec<u8>, Range<usize>) {
        let number = number.to_string();
        let bit_len = (8 * (self.prefix_len + number.len()) as u64).to_be_bytes();
        let mut tail = [&self.rest, number.as_bytes(), &[0x80]].concat();
        tail.resize((tail.len() + bit_len.len()).next_multiple_of(BLOCK) - bit_len.len(), 0);
        tail.extend(bit_len);
        (tail, self.rest.len()..self.rest.len() + number.len())
    }
}

/// Adds one to a decimal number in place. False if the sum needs another digit.
fn increment(digits: &mut [u8]) -> bool {
    for digit in digits.iter_mut().rev() {
        if *digit < b'9' {
            *digit += 1;
            return true;
        }
        *digit = b'0';
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Digest;

    #[test]
    fn agrees_with_plain_hashing_at_every_alignment_and_across_a_new_digit() {
        for prefix in (0..=2 * BLOCK).map(|length| "p".repeat(length)) {
            for numbers in [0..200, 990..1200, 9_999_999_990..10_000_000_200] {
                let is_hit =
                    |number: &u64| Digest::of(format!("{prefix}{number}")).as_bytes()[0] < 4;
                let hit = Midstate::after(prefix.as_bytes()).first_hit(numbers.clone(), 6);
                assert_eq!(hit, numbers.into_iter().find(is_hit), "after {} bytes", prefix.len());
            }
        }
    }
}
