//! The only module that calls bincode.

use bincode::{
    BorrowDecode, Encode,
    config::{Configuration, Limit, LittleEndian, Varint},
    enc::write::Writer,
    error::EncodeError,
};

use crate::error::{Error, Result};

/// Far above the largest change, and a bound on what a damaged length can make us allocate.
const MAX_DECODED_BYTES: usize = 256 << 20;
const BINCODE: Configuration<LittleEndian, Varint, Limit<MAX_DECODED_BYTES>> =
    bincode::config::standard().with_limit();
/// A number up to this is encoded as its one byte.
const LARGEST_SHORT: u8 = 250;

/// Appends `value` to `out`.
#[inline]
pub(crate) fn encode(value: &impl Encode, out: &mut Vec<u8>) {
    struct Append<'a>(&'a mut Vec<u8>);
    impl Writer for Append<'_> {
        #[inline]
        fn write(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
            self.0.extend_from_slice(bytes);
            Ok(())
        }
    }
    bincode::encode_into_writer(value, Append(out), BINCODE)
        .expect("writing to memory cannot fail");
}

/// Appends what `write` appends, as encoded bytes: its length goes first.
#[inline]
pub(super) fn encode_sized(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.push(0);
    write(out);
    match u8::try_from(out.len() - start - 1) {
        Ok(length @ ..=LARGEST_SHORT) => out[start] = length,
        _ => {
            let written = out.split_off(start);
            encode(&&written[1..], out);
        }
    }
}

/// Takes a value off the front of `bytes`.
#[inline]
pub(crate) fn decode<'a, T: BorrowDecode<'a, ()>>(bytes: &mut &'a [u8]) -> Result<T> {
    let (value, length) = bincode::borrow_decode_from_slice(bytes, BINCODE).map_err(undecodable)?;
    *bytes = &bytes[length..];
    Ok(value)
}

/// Like [`decode`] for a length, and quicker.
#[inline]
pub(super) fn take_length(bytes: &mut &[u8]) -> Result<usize> {
    match **bytes {
        [length @ ..=LARGEST_SHORT, ref rest @ ..] => {
            *bytes = rest;
            Ok(length.into())
        }
        _ => decode(bytes),
    }
}

/// Takes off the front of `bytes` what [`encode_sized`] wrote.
#[inline]
pub(super) fn take_sized<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = take_length(bytes)?;
    bytes.split_off(..length).ok_or_else(|| undecodable("it ends too soon"))
}

#[cold]
pub(super) fn undecodable(cause: impl std::fmt::Display) -> Error {
    Error::damaged(format_args!("stored data does not decode: {cause}"))
}
