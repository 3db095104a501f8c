//! The verdict on a value: serde's, checked against what the walk noted.

use serde_json::{Value, json};

use super::{
    MAX_DEPTH, Shape,
    fault::{Fault, Path, Problem, Refusal},
    walk::{Mode, Walk},
};
use crate::Json;

/// Marks the value that [`Shape::probe`] plants.
const PROBE: &str = "typed-workflow probe";

impl Shape {
    /// Gives `value` as the type encodes it, or at least one fault.
    pub(super) fn judge(&self, value: &Value, mode: Mode) -> Result<Json, Vec<Fault<'_>>> {
        check_depth(value)?;
        let mut walk = Walk::new(self.types(), mode);
        let Some(mended) = walk.value(self.types().root(), value) else {
            return self.verdict(value, walk.faults);
        };
        check_depth(&mended)?;
        // A hand-written decoder may want the very string that the schema says to mend.
        self.verdict(&mended, walk.faults)
            .or_else(|faults| self.judge(value, Mode::Strict).or(Err(faults)))
    }

    fn verdict<'t>(
        &self,
        value: &Value,
        mut faults: Vec<Fault<'t>>,
    ) -> Result<Json, Vec<Fault<'t>>> {
        match (self.decode)(value) {
            Ok(json) => {
                faults.retain(|fault| match &fault.problem {
                    Problem::Unknown { key, .. } => {
                        self.ignores(value, &fault.path.join(key), &json)
                    }
                    Problem::Mismatch { .. } => self.ignores(value, &fault.path, &json),
                    Problem::Missing { .. } => false,
                    Problem::Positional { .. } | Problem::Refused(_) => true,
                });
                if faults.is_empty() { Ok(json) } else { Err(faults) }
            }
            Err(refusal) => Err(self.account_for(refusal, value, faults)),
        }
    }

    /// The faults that explain a refusal, without those that an alias may excuse.
    fn account_for<'t>(
        &self,
        refusal: Refusal,
        value: &Value,
        mut faults: Vec<Fault<'t>>,
    ) -> Vec<Fault<'t>> {
        let says = |what: &str, name: &str| {
            refusal.message.starts_with(&format!("{what} field `{name}`"))
                || refusal.message.contains("untagged enum")
        };
        faults.retain(|fault| match &fault.problem {
            Problem::Missing { field, beside_unknown: true, .. } => says("missing", &field.name),
            _ => true,
        });
        let incomplete = faults.iter().filter(|f| matches!(f.problem, Problem::Missing { .. }));
        let incomplete: Vec<_> = incomplete.map(|fault| fault.path.clone()).collect();
        faults.retain(|fault| match &fault.problem {
            Problem::Unknown { key, .. } => {
                says("unknown", key)
                    || incomplete.contains(&fault.path)
                        && self.probe(value, &fault.path.join(key)).is_err_and(|r| r == refusal)
            }
            _ => true,
        });
        if faults.is_empty() {
            faults.push(refusal.into());
        }
        faults
    }

    /// Whether the decoder drops what is at `path`, where `value` as a whole gives `json`.
    ///
    /// Serde reports no aliases, nor what it skips under `flatten` or in a tagged enum. So this
    /// plants nonsense there: a part that is read makes it fail, or shows in the result.
    fn ignores(&self, value: &Value, path: &Path, json: &Json) -> bool {
        // Sets are written in any order and defaults may hold the time, so only sizes compare.
        let size = |json: &Json| json.decode().map_or(0, |value| count(&value));
        self.probe(value, path)
            .is_ok_and(|probed| !probed.as_str().contains(PROBE) && size(&probed) == size(json))
    }

    fn probe(&self, value: &Value, path: &Path) -> Result<Json, Refusal> {
        let mut probed = value.clone();
        if let Some(part) = path.find(&mut probed) {
            *part = json!([PROBE, [PROBE]]);
        }
        (self.decode)(&probed)
    }
}

fn count(value: &Value) -> usize {
    1 + children(value).map(count).sum::<usize>()
}

fn check_depth(value: &Value) -> Result<(), Vec<Fault<'static>>> {
    fn within(value: &Value, levels: usize) -> bool {
        children(value).all(|child| levels > 0 && within(child, levels - 1))
    }
    if within(value, MAX_DEPTH) {
        return Ok(());
    }
    Err(vec![Refusal::new(format_args!("it nests more than {MAX_DEPTH} levels deep")).into()])
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|map| map.values());
    value.as_array().into_iter().flatten().chain(members)
}
