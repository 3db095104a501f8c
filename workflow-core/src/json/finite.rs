//! A serializer that writes nothing and refuses the floats that JSON cannot hold.

use serde::ser::{self, Error as _, Serialize};
use serde_json::{Error, Result};

pub(super) fn check<T: Serialize + ?Sized>(value: &T) -> Result<()> {
    value.serialize(Finite)
}

struct Finite;

macro_rules! accept {
    ($($method:ident($($argument:ty),*) -> $result:ty = $value:expr;)*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$result> {
            Ok($value)
        }
    )*};
}

macro_rules! descend {
    ($method:ident($this:ty $(, $argument:ty)*)) => {
        fn $method<T: Serialize + ?Sized>(self: $this, $(_: $argument,)* value: &T) -> Result<()> {
            check(value)
        }
    };
}

type Name = &'static str;

impl ser::Serializer for Finite {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f32(self, number: f32) -> Result<()> {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result<()> {
        if number.is_finite() {
            return Ok(());
        }
        Err(Error::custom(format!("JSON has no way to write {number}")))
    }

    descend!(serialize_some(Self));
    descend!(serialize_newtype_struct(Self, Name));
    descend!(serialize_newtype_variant(Self, Name, u32, Name));

    accept! {
        serialize_bool(bool) -> () = ();
        serialize_i8(i8) -> () = ();
        serialize_i16(i16) -> () = ();
        serialize_i32(i32) -> () = ();
        serialize_i64(i64) -> () = ();
        serialize_i128(i128) -> () = ();
        serialize_u8(u8) -> () = ();
        serialize_u16(u16) -> () = ();
        serialize_u32(u32) -> () = ();
        serialize_u64(u64) -> () = ();
        serialize_u128(u128) -> () = ();
        serialize_char(char) -> () = ();
        serialize_str(&str) -> () = ();
        serialize_bytes(&[u8]) -> () = ();
        serialize_none() -> () = ();
        serialize_unit() -> () = ();
        serialize_unit_struct(Name) -> () = ();
        serialize_unit_variant(Name, u32, Name) -> () = ();
        serialize_seq(Option<usize>) -> Self = Self;
        serialize_tuple(usize) -> Self = Self;
        serialize_tuple_struct(Name, usize) -> Self = Self;
        serialize_tuple_variant(Name, u32, Name, usize) -> Self = Self;
        serialize_map(Option<usize>) -> Self = Self;
        serialize_struct(Name, usize) -> Self = Self;
        serialize_struct_variant(Name, u32, Name, usize) -> Self = Self;
    }
}

macro_rules! compound {
    ($($kind:ident { $($method:ident($($argument:ty),*)),* })*) => {$(
        impl ser::$kind for Finite {
            type Ok = ();
            type Error = Error;
            $(descend!($method(&mut Self $(, $argument)*));)*
            accept! { end() -> () = (); }
        }
    )*};
}

compound! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(Name) }
    SerializeStructVariant { serialize_field(Name) }
}
