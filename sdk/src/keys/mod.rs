//! Derives keys from a recovery phrase, signs and encrypts.
