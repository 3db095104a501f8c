//! The analysis against a search of every state that a random graph can reach.

use std::{collections::HashSet, fmt::Write};

use fastrand::Rng;

use super::errors;

const OUTCOMES: [&str; 3] = ["failed", "timed_out", "cancelled"];

struct Graph {
    nodes: usize,
    kinds: Vec<Kind>,
    edges: Vec<Edge>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Subagent,
    Each,
    /// Its two members are numbered after all the nodes.
    Parallel {
        keep_going: bool,
    },
}

struct Edge {
    /// `None` is `start`.
    from: Option<usize>,
    choice: Option<&'static str>,
    outcome: Option<&'static str>,
    /// More than one makes a `match`. `None` is `end`.
    to: Vec<Option<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Place {
    Node(usize),
    Match(usize),
}

/// What a run holds. The sets have a bit for each node.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct State {
    outputs: u32,
    ran: u32,
    has_failure: bool,
}

impl State {
    fn after(self, edge: &Edge) -> Self {
        let bit = edge.from.map_or(0, |node| 1 << node);
        let has_failure = edge.outcome.is_some();
        let outputs = if has_failure { self.outputs & !bit } else { self.outputs | bit };
        Self { outputs, ran: self.ran | bit, has_failure }
    }
}

#[test]
fn a_graph_is_accepted_exactly_when_each_node_is_reached_and_can_end() {
    let mut accepted = 0;
    for seed in 0..400 {
        let graph = Graph::random(&mut Rng::with_seed(seed));
        let source = graph.source(None);
        assert_eq!(errors(&source).is_empty(), graph.is_sound(), "{source}");
        accepted += usize::from(graph.is_sound());
    }
    assert!((40..360).contains(&accepted), "{accepted} is too one-sided to show anything");
}

#[test]
fn an_accepted_read_is_always_there_and_a_refused_one_has_a_real_path() {
    let (mut accepted, mut refused, mut member_reads) = (0, 0, 0);
    let mut rng = Rng::with_seed(1);
    while accepted.min(refused) < 600 || member_reads < 300 {
        let graph = Graph::random(&mut rng);
        let visits = graph.visits();
        for _ in 0..if graph.is_sound() { 8 } else { 0 } {
            let (place, owner) = (visits[rng.usize(..visits.len())].0, rng.usize(..graph.nodes));
            let is_parallel = matches!(graph.kinds[owner], Kind::Parallel { .. });
            let reads_member = is_parallel && place != Place::Node(owner) && rng.u8(..3) > 0;
            let node = if reads_member { graph.member(owner) } else { owner };
            member_reads += usize::from(reads_member);
            let states: Vec<_> =
                visits.iter().filter(|visit| visit.0 == place).map(|visit| visit.1).collect();
            let has_output = |state: &State| state.outputs & 1 << node != 0;
            let (read, is_safe) =
                match rng.u8(..if matches!(place, Place::Node(_)) { 7 } else { 4 }) {
                    0..3 => (format!("n{node}"), states.iter().all(has_output)),
                    3 => ("failure".to_owned(), states.iter().all(|state| state.has_failure)),
                    4 => (
                        "failure: Option<_>".to_owned(),
                        states.iter().any(|state| state.has_failure),
                    ),
                    5 => (format!("n{node}: Option<_>"), states.iter().any(has_output)),
                    _ => (
                        format!("n{node}: Vec<_>"),
                        states.iter().any(|state| state.ran & 1 << node != 0),
                    ),
                };
            let source = graph.source(Some((place, &read)));
            let found = errors(&source);
            assert_eq!(found.len(), usize::from(!is_safe), "{found:?} in {source}");
            if is_safe {
                accepted += 1;
            } else if read.starts_with('n') {
                let end = graph.follow(&found[0], place);
                assert!(
                    end.is_some_and(|states| !states.iter().all(has_output)),
                    "{found:?} in {source}"
                );
                refused += 1;
            }
        }
    }
}

impl Graph {
    fn random(rng: &mut Rng) -> Self {
        let nodes = rng.usize(1..8);
        let mut cases = vec![(None, None, None)];
        for node in (0..nodes).map(Some) {
            let choices: &[_] = if rng.u8(..4) == 0 { &[Some("a"), Some("b")] } else { &[None] };
            cases.extend(choices.iter().map(|&choice| (node, choice, None)));
            cases.extend(
                OUTCOMES.iter().filter(|_| rng.u8(..6) == 0).map(|&on| (node, None, Some(on))),
            );
        }
        let edges = cases.into_iter().map(|(from, choice, outcome): (Option<usize>, _, _)| {
            let arms = if rng.u8(..4) == 0 { rng.usize(2..4) } else { 1 };
            let next = from.map_or(0, |node| node + 1);
            let to = (0..arms).map(|_| if rng.bool() { next } else { rng.usize(..=nodes) });
            Edge {
                from,
                choice,
                outcome,
                to: to.map(|node| (node < nodes).then_some(node)).collect(),
            }
        });
        let edges: Vec<_> = edges.collect();
        let kinds = (0..nodes).map(|node| {
            let has_choices =
                edges.iter().any(|edge| edge.from == Some(node) && edge.choice.is_some());
            match rng.u8(..if has_choices { 3 } else { 7 }) {
                0..2 => Kind::Plain,
                2 => Kind::Subagent,
                3 => Kind::Each,
                _ => Kind::Parallel { keep_going: rng.bool() },
            }
        });
        Self { nodes, kinds: kinds.collect(), edges }
    }

    /// The first member of a `parallel`. Nothing reads the second, which may fail in its place.
    fn member(&self, node: usize) -> usize {
        self.nodes + node
    }

    /// Every state that taking `edge` can leave.
    fn after(&self, state: State, edge: &Edge) -> Vec<State> {
        let state = state.after(edge);
        let Some((node, Kind::Parallel { keep_going })) =
            edge.from.map(|node| (node, self.kinds[node]))
        else {
            return vec![state];
        };
        let bit = 1 << self.member(node);
        let succeeded = State { outputs: state.outputs | bit, ran: state.ran | bit, ..state };
        let failed = State { outputs: state.outputs & !bit, ..succeeded };
        if keep_going || edge.outcome.is_some() { vec![succeeded, failed] } else { vec![succeeded] }
    }

    fn source(&self, read: Option<(Place, &str)>) -> String {
        let read_at = |place| read.filter(|read| read.0 == place).map_or("input", |read| read.1);
        let name =
            |node: Option<usize>, or: &str| node.map_or(or.to_owned(), |node| format!("n{node}"));
        let mut source = String::new();
        for node in 0..self.nodes {
            let read = read_at(Place::Node(node));
            let has_choices = self.edges_from(Some(node)).any(|(_, edge)| edge.choice.is_some());
            let choices = if has_choices { "choices: [a, b]" } else { "" };
            let (prompt, run) =
                (format!("prompt: |{read}| text"), format!("run: async |{read}| Ok(())"));
            let (first, second) = (self.member(node), self.member(node) + self.nodes);
            let declared = match self.kinds[node] {
                Kind::Plain if has_choices => format!("decision n{node} {{ {prompt}, {choices} }}"),
                Kind::Plain => format!("action n{node} {{ {run} }}"),
                Kind::Subagent => {
                    format!("subagent n{node} {{ role: \"scout\", {prompt}, {choices} }}")
                }
                Kind::Each => {
                    format!("action n{node} {{ each: |{read}| items, run: async |item| Ok(()) }}")
                }
                Kind::Parallel { keep_going } => format!(
                    "parallel n{node} {{ keep_going: {keep_going}, action n{first} {{ {run} }} shell n{second} {{ command: [\"true\"] }} }}"
                ),
            };
            writeln!(source, "{declared}").unwrap();
        }
        for (index, edge) in self.edges.iter().enumerate() {
            let choice = edge.choice.map(|choice| format!(".{choice}"));
            let case =
                choice.or(edge.outcome.map(|outcome| format!(" on {outcome}"))).unwrap_or_default();
            let arms: Vec<_> = edge.to.iter().map(|&to| name(to, "end")).collect();
            let to = match &arms[..] {
                [only] => only.clone(),
                _ => format!(
                    "match {} {{ _ => {} }}",
                    read_at(Place::Match(index)),
                    arms.join(", _ => ")
                ),
            };
            writeln!(source, "{}{case} -> {to};", name(edge.from, "start")).unwrap();
        }
        source
    }

    fn edges_from(&self, from: Option<usize>) -> impl Iterator<Item = (usize, &Edge)> {
        self.edges.iter().enumerate().filter(move |(_, edge)| edge.from == from)
    }

    /// Every state in which a run can be at every place.
    fn visits(&self) -> Vec<(Place, State)> {
        let (mut visits, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = vec![(None, State::default())];
        while let Some((from, state)) = pending.pop() {
            let ways = self.edges_from(from).flat_map(|(index, edge)| {
                self.after(state, edge).into_iter().map(move |state| (index, edge, state))
            });
            for (index, edge, state) in ways {
                visits.extend((edge.to.len() > 1).then_some((Place::Match(index), state)));
                for &node in edge.to.iter().flatten().filter(|node| seen.insert((**node, state))) {
                    visits.push((Place::Node(node), state));
                    pending.push((Some(node), state));
                }
            }
        }
        visits
    }

    fn is_sound(&self) -> bool {
        let visits = self.visits();
        let is_reached = |node| visits.iter().any(|(place, _)| *place == Place::Node(node));
        (0..self.nodes).all(|node| is_reached(node) && self.can_end(node, self.nodes))
    }

    fn can_end(&self, node: usize, steps: usize) -> bool {
        let successes = self.edges_from(Some(node)).filter(|(_, edge)| edge.outcome.is_none());
        let mut targets = successes.flat_map(|(_, edge)| &edge.to);
        steps > 0 && targets.any(|to| to.is_none_or(|next| self.can_end(next, steps - 1)))
    }

    /// The states at the end of the path in `message`, if it is a path and it leads to `place`.
    fn follow(&self, message: &str, place: Place) -> Option<Vec<State>> {
        let path = &message[message.find("start ->")?..message.find(';')?];
        let steps: Vec<_> = path
            .split(" -> ")
            .map(|step| {
                let (name, outcome) =
                    step.split_once(" on ").map_or((step, None), |(name, on)| (name, Some(on)));
                (name.strip_prefix('n').and_then(|index| index.parse().ok()), outcome)
            })
            .collect();
        let ends_there = match place {
            Place::Node(node) => steps.last()?.0 == Some(node),
            Place::Match(_) => path.ends_with(" -> match"),
        };
        steps.windows(2).try_fold(vec![State::default()], |states, pair| {
            let [(from, outcome), (to, _)] = *pair else { return None };
            let (_, edge) = self.edges_from(from).find(|(index, edge)| {
                edge.outcome == outcome
                    && if to.is_some() {
                        edge.to.contains(&to)
                    } else {
                        place == Place::Match(*index)
                    }
            })?;
            ends_there.then(|| states.iter().flat_map(|state| self.after(*state, edge)).collect())
        })
    }
}
