//! The roles of a run, found before its first step and narrowed to what each node allows.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{
    Error,
    agent::{Allow, Model, Role, RoleSource, Tool},
    caught::caught,
    journal::Settings,
    machine::{Definition, Kind, Subagent, Writes},
};

#[derive(Default)]
pub(crate) struct Cast {
    roles: BTreeMap<String, Role>,
    /// Each role as some node holds it, for the agent to accept or refuse.
    pub held: Vec<Role>,
    /// What the user should hear about how they were found.
    pub notices: Vec<String>,
}

/// What a node asks of a role.
#[derive(Clone)]
pub(crate) struct Assignment {
    pub role: String,
    pub scope: Scope,
    pub model: Model,
}

/// What a subagent may change.
#[derive(Clone, PartialEq)]
pub(crate) enum Scope {
    Nothing,
    Anything,
    /// Relative to the run's directory.
    Paths(Vec<String>),
}

impl Cast {
    pub fn find(
        definition: &'static Definition,
        source: Option<&dyn RoleSource>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let mut cast = Self::default();
        for node in definition.agent_nodes() {
            let Kind::Subagent(subagent) = node.kind else { continue };
            let assignment = Assignment::new(subagent, node.fixed_model());
            cast.add(&assignment, source.unwrap_or(subagent.bundled), settings)
                .map_err(|reason| Error::Subagent { step: node.name.into(), reason })?;
        }
        Ok(cast)
    }

    fn add(
        &mut self,
        assignment: &Assignment,
        source: &dyn RoleSource,
        settings: &Settings,
    ) -> Result<(), String> {
        let (name, mut notices) = (&assignment.role, Vec::new());
        if !self.roles.contains_key(name) {
            let role = caught(|| Ok(source.find(name, &settings.cwd, &mut notices)?))?;
            self.roles.insert(name.clone(), role);
        }
        let (role, scope) = self.hold(assignment, &settings.cwd)?;
        if scope != assignment.scope {
            notices
                .push(format!("the role `{name}` is read-only, even where it is given `writes`"));
        }
        if scope != Scope::Nothing && settings.allow == Some(Allow::Read) {
            return Err("it writes, and `--allow read` forbids that; use `--allow edit`".into());
        }
        notices.retain(|notice| !self.notices.contains(notice));
        self.notices.extend(notices);
        if !self.held.contains(&role) {
            self.held.push(role);
        }
        Ok(())
    }

    /// The role and what it may change, once its node has had its say. Neither widens the other.
    pub fn hold(&self, assignment: &Assignment, home: &Path) -> Result<(Role, Scope), String> {
        let unknown = || format!("the role `{}` was not found", assignment.role);
        let mut role = self.roles.get(&assignment.role).ok_or_else(unknown)?.clone();
        let scope = if role.read_only { Scope::Nothing } else { assignment.scope.clone() };
        role.model = assignment.model.clone().or(&role.model);
        role.read_only = scope == Scope::Nothing;
        if role.read_only {
            role.tools.remove(Tool::EDITING);
        }
        if let Some(rule) = scope.rule(home) {
            role.prompt = format!("{}\n\n{rule}", role.prompt).trim_start().into();
        }
        Ok((role, scope))
    }
}

impl Assignment {
    pub fn new(node: &Subagent, model: Model) -> Self {
        let scope = match node.writes {
            Writes::Nothing | Writes::Paths([]) => Scope::Nothing,
            Writes::Anything => Scope::Anything,
            Writes::Paths(paths) => Scope::Paths(paths.iter().map(|&path| path.into()).collect()),
        };
        Self { role: node.role.into(), scope, model }
    }
}

impl Scope {
    /// Absolute, and with links resolved as far as they exist, which is how git names files.
    pub fn paths(&self, home: &Path) -> Vec<PathBuf> {
        let resolved = |path: PathBuf| {
            let mut known = path.ancestors().filter_map(|start| {
                Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?))
            });
            known.next().unwrap_or_else(|| path.clone()).components().collect()
        };
        match self {
            Self::Nothing => Vec::new(),
            Self::Anything => vec!["/".into()],
            Self::Paths(paths) => paths.iter().map(|path| resolved(home.join(path))).collect(),
        }
    }

    /// What the model is told.
    fn rule(&self, home: &Path) -> Option<String> {
        match self {
            Self::Anything => None,
            Self::Nothing => {
                Some("In this task you only read. Change no file, not even by a command.".into())
            }
            Self::Paths(_) => {
                let paths = self.paths(home);
                let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
                Some(format!(
                    "In this task you may create and change files only at these paths, also when \
                     you use a command: {}",
                    paths.join(", ")
                ))
            }
        }
    }
}
