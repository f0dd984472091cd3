//! bincode, with its options spelt out, and the macro that fixes a type's stored layout.

use bincode::config::{self, Config};
use bincode::{Decode, Encode};

use crate::store::Result;

fn options() -> impl Config {
    config::standard().with_little_endian().with_variable_int_encoding().with_no_limit()
}

pub fn encode(value: &impl Encode) -> Vec<u8> {
    let mut bytes = Vec::new();
    append(value, &mut bytes);
    bytes
}

pub fn append(value: &impl Encode, bytes: &mut Vec<u8>) {
    bincode::encode_into_std_write(value, bytes, options()).expect("a Vec takes any bytes");
}

pub fn decode<T: Decode<()>>(mut bytes: &[u8]) -> Result<T> {
    take(&mut bytes)
}

/// Decodes a value from the front of `bytes`, and moves past it.
pub fn take<T: Decode<()>>(bytes: &mut &[u8]) -> Result<T> {
    let (value, read) = bincode::decode_from_slice(bytes, options())?;
    *bytes = &bytes[read..];
    Ok(value)
}

/// Declares how types are stored: a struct's fields in order, or an enum's variants with their tags.
///
/// The layout is written out instead of derived, so reordering a type changes nothing on disk, and adding to
/// one does not compile until its layout is changed on purpose.
macro_rules! stored {
    () => {};
    (struct $name:ident { $($field:tt),* $(,)? } $($rest:tt)*) => {
        impl bincode::Encode for $name {
            fn encode<E: bincode::enc::Encoder>(&self, to: &mut E) -> Result<(), bincode::error::EncodeError> {
                $(bincode::Encode::encode(&self.$field, to)?;)*
                Ok(())
            }
        }

        impl<C> bincode::Decode<C> for $name {
            fn decode<D: bincode::de::Decoder<Context = C>>(from: &mut D) -> Result<Self, bincode::error::DecodeError> {
                Ok(Self { $($field: bincode::Decode::decode(from)?),* })
            }
        }

        stored! { $($rest)* }
    };
    (enum $name:ident {
        $($tag:literal => $variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* $(,)?
    } $($rest:tt)*) => {
        impl bincode::Encode for $name {
            fn encode<E: bincode::enc::Encoder>(&self, to: &mut E) -> Result<(), bincode::error::EncodeError> {
                match self {
                    $(Self::$variant $(($($item),*))? $({ $($field),* })? => {
                        <u8 as bincode::Encode>::encode(&$tag, to)?;
                        $($(bincode::Encode::encode($item, to)?;)*)?
                        $($(bincode::Encode::encode($field, to)?;)*)?
                    })*
                }
                Ok(())
            }
        }

        impl<C> bincode::Decode<C> for $name {
            fn decode<D: bincode::de::Decoder<Context = C>>(from: &mut D) -> Result<Self, bincode::error::DecodeError> {
                match <u8 as bincode::Decode<C>>::decode(from)? {
                    $($tag => {
                        $($(let $item = bincode::Decode::decode(from)?;)*)?
                        $($(let $field = bincode::Decode::decode(from)?;)*)?
                        Ok(Self::$variant $(($($item),*))? $({ $($field),* })?)
                    })*
                    _ => Err(bincode::error::DecodeError::Other(concat!("unknown ", stringify!($name)))),
                }
            }
        }

        stored! { $($rest)* }
    };
}

pub(crate) use stored;
