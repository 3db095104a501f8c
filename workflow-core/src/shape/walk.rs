//! Walks a value beside its type, mending what can mean only one thing and noting the rest.

use std::ptr;

use serde_json::{Map, Value};

use super::{
    MAX_DEPTH,
    fault::{Fault, Path, Problem, Step, summarize},
    names, scan,
    types::{Field, Form, Object, Type, Types},
};

/// How many distinct faults are kept. Each may cost one more decoding of the value.
const KEPT: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// Mends the value, and notes an unknown key only if it looks meant for a field.
    Tolerant,
    /// Mends nothing, and notes every unknown key.
    Strict,
}

pub(super) struct Walk<'t> {
    types: &'t Types,
    mode: Mode,
    depth: usize,
    pub faults: Vec<Fault<'t>>,
}

impl<'t> Walk<'t> {
    pub fn new(types: &'t Types, mode: Mode) -> Self {
        Self { types, mode, depth: 0, faults: Vec::new() }
    }

    /// Gives the mended value, if it needed mending. One that fits is not copied.
    pub fn value(&mut self, ty: &'t Type, value: &Value) -> Option<Value> {
        let forms = self.types.forms(ty);
        if self.depth > MAX_DEPTH || forms.iter().any(|form| settles(form, value)) {
            return None;
        }
        let converted = self.tolerant().then(|| convert(&forms, value)).flatten();
        let value = converted.as_ref().unwrap_or(value);
        let mended = match value {
            Value::Array(items) => self.array(&forms, items, value),
            Value::Object(map) => self.object(&forms, map, value),
            _ if converted.is_some() => None,
            _ => self.mismatch(&forms, value),
        };
        mended.or(converted)
    }

    fn tolerant(&self) -> bool {
        self.mode == Mode::Tolerant
    }

    fn array(&mut self, forms: &[&'t Form], items: &[Value], value: &Value) -> Option<Value> {
        let options: Vec<_> = forms
            .iter()
            .filter(|form| match form {
                Form::Tuple(types) => types.len() == items.len(),
                form => matches!(form, Form::List(_)),
            })
            .collect();
        if options.is_empty() {
            if !forms.iter().any(|form| matches!(form, Form::Object(_))) {
                return self.mismatch(forms, value);
            }
            self.note(Problem::Positional { expected: forms.to_vec() });
            return None;
        }
        self.best(&options, |walk, form| {
            let mut mended: Option<Vec<Value>> = None;
            for (index, item) in items.iter().enumerate() {
                let ty = match form {
                    Form::Tuple(types) => &types[index],
                    Form::List(ty) => ty,
                    _ => break,
                };
                match walk.inside(|| Step::Index(index), |walk| walk.value(ty, item)) {
                    Some(new) => mended.get_or_insert_with(|| items[..index].to_vec()).push(new),
                    None => mended.iter_mut().for_each(|mended| mended.push(item.clone())),
                }
            }
            mended.map(Value::Array)
        })
    }

    fn object(
        &mut self,
        forms: &[&'t Form],
        map: &Map<String, Value>,
        value: &Value,
    ) -> Option<Value> {
        let mut options: Vec<&Object> = forms
            .iter()
            .filter_map(|form| if let Form::Object(object) = form { Some(object) } else { None })
            .collect();
        if options.len() > 1 {
            if let Some(renamed) = self.tolerant().then(|| rename_variant(&options, map)).flatten()
            {
                let (object, map) = renamed;
                return self.fields(object, &map).or(Some(Value::Object(map)));
            }
            self.narrow_by_tags(&mut options, map)?;
            let fewest = options.iter().map(|object| missing(object, map).count()).min()?;
            options.retain(|object| missing(object, map).count() == fewest);
            if fewest > 0 && options.len() > 1 {
                options.clear();
            }
        }
        if options.is_empty() {
            return self.mismatch(forms, value);
        }
        self.best(&options, |walk, object| walk.fields(object, map))
    }

    /// Keeps the variants that the map's tags name, or notes that a tag names none.
    fn narrow_by_tags(
        &mut self,
        options: &mut Vec<&'t Object>,
        map: &Map<String, Value>,
    ) -> Option<()> {
        for field in &options.first()?.fields {
            let tag_of = |object: &'t Object| object.field(&field.name)?.tag();
            let tags: Option<Vec<_>> = options.iter().map(|object| tag_of(object)).collect();
            let Some(mut tags) = tags else { continue };
            tags.dedup();
            let given = map.get(&field.name);
            if let Some(tag) = given.and_then(|given| names::choice(given, &tags)) {
                options.retain(|object| tag_of(object) == Some(tag));
                continue;
            }
            let fields = options.iter().filter_map(|object| object.field(&field.name));
            let expected: Vec<_> = fields.flat_map(|field| self.types.forms(&field.ty)).collect();
            let Some(given) = given else {
                self.note(Problem::Missing { field, expected, beside_unknown: false });
                return None;
            };
            self.inside(|| Step::Key(field.name.clone()), |walk| walk.mismatch(&expected, given));
            return None;
        }
        Some(())
    }

    fn fields(&mut self, object: &'t Object, map: &Map<String, Value>) -> Option<Value> {
        let mut mended: Option<Map<String, Value>> = None;
        let mut beside_unknown = false;
        for (key, value) in map {
            let field = object.field(key);
            let Some(ty) = field.map(|field| &field.ty).or(object.rest.as_ref()) else {
                beside_unknown = true;
                self.unknown(object, map, key);
                continue;
            };
            if self.tolerant() && value.is_null() && field.is_some_and(|f| self.null_is_absent(f)) {
                mended.get_or_insert_with(|| map.clone()).remove(key);
            } else if let Some(new) =
                self.inside(|| Step::Key(key.clone()), |walk| walk.value(ty, value))
            {
                mended.get_or_insert_with(|| map.clone()).insert(key.clone(), new);
            }
        }
        for field in missing(object, map) {
            self.note(Problem::Missing {
                field,
                expected: self.types.forms(&field.ty),
                beside_unknown,
            });
        }
        mended.map(Value::Object)
    }

    /// Models write `null` for a field that they mean to leave out.
    fn null_is_absent(&self, field: &Field) -> bool {
        !field.required
            && !self.types.forms(&field.ty).iter().any(|form| settles(form, &Value::Null))
    }

    fn unknown(&mut self, object: &'t Object, map: &Map<String, Value>, key: &str) {
        let absent = || object.fields.iter().filter(|field| !map.contains_key(&field.name));
        let mut nearest = names::nearest(key, absent());
        if self.tolerant() {
            let nothing_known =
                !object.fields.is_empty() && absent().count() == object.fields.len();
            if nearest.is_none() && !nothing_known {
                return;
            }
        } else {
            nearest = nearest.or_else(|| names::nearest(key, object.fields.iter()));
        }
        self.note(Problem::Unknown { key: key.to_owned(), object, nearest });
    }

    /// Walks the option that fits as it is, or else the one with the fewest faults.
    fn best<T: Copy>(
        &mut self,
        options: &[T],
        walk: impl Fn(&mut Self, T) -> Option<Value>,
    ) -> Option<Value> {
        if let [only] = options {
            return walk(self, *only);
        }
        let mut trials = Vec::new();
        for &option in options {
            let mut trial = Self { faults: Vec::new(), ..*self };
            let mended = walk(&mut trial, option);
            if trial.faults.is_empty() && mended.is_none() {
                return None;
            }
            trials.push((trial.faults, mended));
        }
        let (faults, mended) = trials.into_iter().min_by_key(|(faults, _)| faults.len())?;
        faults.into_iter().for_each(|fault| self.keep(fault));
        mended
    }

    fn inside<T>(&mut self, step: impl Fn() -> Step, walk: impl FnOnce(&mut Self) -> T) -> T {
        let earlier = self.faults.len();
        self.depth += 1;
        let result = walk(self);
        self.depth -= 1;
        self.faults[earlier..].iter_mut().for_each(|fault| fault.path.0.push(step()));
        result
    }

    fn mismatch(&mut self, forms: &[&'t Form], value: &Value) -> Option<Value> {
        self.note(Problem::Mismatch { expected: forms.to_vec(), got: summarize(value) });
        None
    }

    fn note(&mut self, problem: Problem<'t>) {
        self.keep(Fault { path: Path::default(), problem });
    }

    /// The same slip in every item of a list is one fault.
    fn keep(&mut self, fault: Fault<'t>) {
        if self.faults.len() < KEPT && !self.faults.iter().any(|f| same(&f.problem, &fault.problem))
        {
            self.faults.push(fault);
        }
    }
}

fn same(a: &Problem<'_>, b: &Problem<'_>) -> bool {
    use Problem::{Mismatch, Missing, Positional, Unknown};
    match (a, b) {
        (Mismatch { expected: a, .. }, Mismatch { expected: b, .. })
        | (Positional { expected: a }, Positional { expected: b }) => {
            a.iter().map(|&form| ptr::from_ref(form)).eq(b.iter().map(|&form| ptr::from_ref(form)))
        }
        (Missing { field: a, .. }, Missing { field: b, .. }) => ptr::eq(*a, *b),
        (Unknown { key, object, .. }, Unknown { key: other, object: of, .. }) => {
            ptr::eq(*object, *of) && key == other
        }
        _ => false,
    }
}

/// Whether `value` has this form, with nothing inside it left to check.
fn settles(form: &Form, value: &Value) -> bool {
    match form {
        Form::Any => true,
        Form::Null => value.is_null(),
        Form::Bool => value.is_boolean(),
        Form::Integer => value.is_i64() || value.is_u64(),
        Form::Number => value.is_number(),
        Form::String { .. } => value.is_string(),
        Form::Literal(literal) => literal == value,
        Form::List(_) | Form::Tuple(_) | Form::Object(_) | Form::Named(_) => false,
    }
}

/// What a value of the wrong form stands for. A scalar that comes back has one of the forms.
fn convert(forms: &[&Form], value: &Value) -> Option<Value> {
    /// Above this, a float no longer holds every integer.
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

    let choices = forms.iter().filter_map(|form| match form {
        Form::Literal(choice) => Some(choice),
        _ => None,
    });
    if let Some(choice) = names::choice(value, &choices.collect::<Vec<_>>()) {
        return Some(choice.clone());
    }
    let has = |value: &Value| forms.iter().any(|form| settles(form, value));
    match value {
        Value::String(text) => match scan::whole(text).ok()? {
            Value::String(_) => None,
            inner if has(&inner) => Some(inner),
            inner => {
                convert(forms, &inner).or((inner.is_array() || inner.is_object()).then_some(inner))
            }
        },
        Value::Number(number) => {
            let whole =
                number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < EXACT)?;
            Some(Value::from(whole as i64)).filter(has)
        }
        Value::Object(map) if map.is_empty() && matches!(forms, [Form::Null]) => Some(Value::Null),
        _ => None,
    }
}

/// Respells the one key of an externally tagged variant.
fn rename_variant<'t>(
    options: &[&'t Object],
    map: &Map<String, Value>,
) -> Option<(&'t Object, Map<String, Value>)> {
    let (key, value) = map.iter().next().filter(|_| map.len() == 1)?;
    if options.iter().any(|object| object.rest.is_some() || object.field(key).is_some()) {
        return None;
    }
    let variants = options.iter().filter_map(|&object| match &object.fields[..] {
        [only] => Some((&only.name, (object, &only.name))),
        _ => None,
    });
    let (object, name) = names::only_match(key, variants)?;
    Some((object, Map::from_iter([(name.clone(), value.clone())])))
}

fn missing<'t>(object: &'t Object, map: &Map<String, Value>) -> impl Iterator<Item = &'t Field> {
    object.fields.iter().filter(|field| field.required && !map.contains_key(&field.name))
}
