//! A plugin's configuration, and its wire form.

use std::fmt;
use std::ops::{Deref, DerefMut};

use prost_types::value::Kind;
use prost_types::{ListValue, Struct};
use serde_json::{Map, Number, Value};

use crate::invocation::{Error, Reason};

/// A plugin's saved configuration: a JSON object whose `Debug` shows no values (R15).
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Config(pub Map<String, Value>);

impl Deref for Config {
    type Target = Map<String, Value>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Config {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.keys()).finish()
    }
}

/// A JSON object as a protobuf `Struct`.
pub fn to_struct(object: Map<String, Value>) -> Struct {
    let fields = object.into_iter();
    Struct { fields: fields.map(|(key, value)| (key, to_proto(value))).collect() }
}

/// A protobuf `Struct` as a JSON object.
///
/// A value that JSON cannot hold is an error. As `null` it would read as "no preference" (R12).
pub fn from_struct(message: Struct) -> Result<Map<String, Value>, Error> {
    let fields = message.fields.into_iter();
    fields.map(|(key, value)| Ok((key, to_json(value)?))).collect()
}

fn to_proto(value: Value) -> prost_types::Value {
    prost_types::Value::from(match value {
        Value::Null => Kind::NullValue(0),
        Value::Bool(flag) => Kind::BoolValue(flag),
        Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or(f64::NAN)),
        Value::String(text) => Kind::StringValue(text),
        Value::Array(items) => {
            Kind::ListValue(ListValue { values: items.into_iter().map(to_proto).collect() })
        }
        Value::Object(object) => Kind::StructValue(to_struct(object)),
    })
}

fn to_json(value: prost_types::Value) -> Result<Value, Error> {
    let malformed = || Error::new(Reason::Other, "a Struct holds a value that JSON cannot");
    Ok(match value.kind.ok_or_else(malformed)? {
        Kind::NullValue(_) => Value::Null,
        Kind::BoolValue(flag) => flag.into(),
        // The wire has only doubles, and readers expect `as_i64` to work on a saved 3.
        Kind::NumberValue(number) if (number as i64) as f64 == number => (number as i64).into(),
        Kind::NumberValue(number) => Number::from_f64(number).ok_or_else(malformed)?.into(),
        Kind::StringValue(text) => text.into(),
        Kind::ListValue(list) => list.values.into_iter().map(to_json).collect::<Result<_, _>>()?,
        Kind::StructValue(message) => from_struct(message)?.into(),
    })
}
