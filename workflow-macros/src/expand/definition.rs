//! The graph as a static `Definition`.

use heck::ToKebabCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{Expander, alias, child, code::block, docs::label, work::optional};
use crate::{
    graph::{Goal, Link, Stop, When},
    model::{Kind, Node, Outcome, Text, Time, Writes},
    tokens::span_of,
};

impl Expander<'_> {
    pub fn definition(&self) -> TokenStream {
        let workflow = &self.graph.workflow;
        let name = workflow.name.text.to_kebab_case();
        let about = workflow.attributes.about.trim();

        let max_steps = constant(workflow.settings.max_steps.as_ref(), quote!(100));
        let start = self.graph.links_from(None).next();
        let start = start.map_or_else(|| quote!(__rt::To::End), |link| self.to(link));
        let tagged_output = self.has_output_enum();
        let indices = 0..self.graph.nodes().len();
        let shapes = indices.clone().filter_map(|node| self.shape(node));
        let arms = (0..self.graph.arms.len()).map(|route| self.arms(route));
        let nodes = indices.map(|node| self.node(node));
        quote! {
            static __INPUT: __rt::Shape = __rt::Shape::of::<__Input>();
            #(#shapes)*
            #(#arms)*
            static __DEFINITION: __rt::Definition = __rt::Definition {
                name: #name,
                about: #about,
                input: &__INPUT,
                max_steps: #max_steps,
                start: #start,
                nodes: &[#(#nodes),*],
                tagged_output: #tagged_output,
                boot: __rt::boot::<__State>,
            };
        }
    }

    fn shape(&self, index: usize) -> Option<TokenStream> {
        let node @ Node { keys, .. } = &self.graph.nodes()[index];
        let shape = node.is_submitted().then(|| format_ident!("__SHAPE{index}"))?;
        let ty = alias(index);
        let value = match &keys.choices {
            Some(choices) => {
                let field = keys.choice_field().text;
                let words = choices.iter().map(|choice| &choice.name.text);
                quote!(of_choices::<#ty>(#field, &[#(#words),*]))
            }
            None => quote!(of::<#ty>()),
        };
        Some(quote!(static #shape: __rt::Shape = __rt::Shape::#value;))
    }

    fn node(&self, index: usize) -> TokenStream {
        let Node { kind, name, keys, .. } = &self.graph.nodes()[index];
        let shape = format_ident!("__SHAPE{index}");
        let kind = match kind {
            Kind::Agent => quote!(Agent(&#shape)),
            Kind::Decision => quote!(Decision(&#shape)),
            Kind::Compute | Kind::Broken => quote!(Compute),
            Kind::Action => quote!(Action),
            Kind::Shell => quote!(Shell),
            Kind::Checkpoint => quote!(Checkpoint),
            Kind::Ask => quote!(Ask(&#shape)),
            Kind::Wait => quote!(Wait),
            Kind::Subagent => {
                let subagent = self.subagent(index);
                quote!(Subagent({ static SUBAGENT: __rt::machine::Subagent = #subagent; &SUBAGENT }))
            }
            Kind::Parallel => quote!(Parallel),
            Kind::Call => {
                let child = child(index);
                quote!(Call(<#child as __rt::Workflow>::definition))
            }
        };
        let timeout = match &keys.timeout {
            None => quote!(Default),
            Some(Time::None) => quote!(None),
            Some(Time::Computed(_)) => quote!(Computed),
            Some(fixed) => {
                let duration = self.fixed_duration(fixed);
                quote!(After(#duration))
            }
        };
        let retry = constant(keys.retry.as_ref(), quote!(0));
        let idempotent = constant(keys.idempotent.as_ref(), quote!(false));
        let edges = self.graph.links_from(Some(index)).map(|link| {
            let (when, to) = (when(&link.when), self.to(link));
            quote!(__rt::Edge { when: __rt::When::#when, to: #to })
        });
        let group = self.group(index);
        let [model, thinking] = [&keys.model, &keys.thinking]
            .map(|text| optional(text.as_ref().and_then(Text::as_plain).map(|text| quote!(#text))));
        let name = &name.text;
        quote! {
            __rt::Node {
                name: #name,
                kind: __rt::Kind::#kind,
                timeout: __rt::Timeout::#timeout,
                retry: #retry,
                idempotent: #idempotent,
                model: #model,
                thinking: #thinking,
                group: #group,
                edges: &[#(#edges),*],
            }
        }
    }

    fn subagent(&self, index: usize) -> TokenStream {
        let (node, shape) = (&self.graph.nodes()[index], format_ident!("__SHAPE{index}"));
        let role = node.keys.role.as_deref().unwrap_or_default();
        let writes = match &node.keys.writes {
            None => quote!(Nothing),
            Some(Writes::Anything) => quote!(Anything),
            Some(Writes::Paths(paths)) => quote!(Paths(&[#(#paths),*])),
        };
        let submits = optional(node.is_submitted().then(|| quote!(&#shape)));
        quote!(__rt::subagent(#role, __rt::machine::Writes::#writes, #submits))
    }

    pub fn fixed_duration(&self, time: &Time) -> TokenStream {
        match time {
            Time::Literal(duration) => {
                let (seconds, nanos) = (duration.as_secs(), duration.subsec_nanos());
                quote!(::core::time::Duration::new(#seconds, #nanos))
            }
            Time::Constant(value) => block(value, span_of(value)),
            Time::None | Time::Computed(_) => self.unknown_value(),
        }
    }

    fn to(&self, link: &Link) -> TokenStream {
        if let Some(id) = link.route {
            let arms = format_ident!("__ARMS{id}");
            return quote!(__rt::To::Computed { id: #id, arms: #arms });
        }
        match link.stops.first().and_then(Stop::node) {
            Some(index) => quote!(__rt::To::Node(#index)),
            None => quote!(__rt::To::End),
        }
    }

    fn arms(&self, route: usize) -> TokenStream {
        let written = &self.graph.workflow.routes[route].arms;
        let arms = written.iter().zip(&*self.graph.arms[route]).map(|(arm, stop)| {
            let label = label(&arm.pattern);
            let target = match stop.goal {
                Goal::Node(index) => quote!(Node(#index)),
                Goal::End => quote!(End),
                Goal::Fail => quote!(Fail),
            };
            quote!(__rt::Arm { label: #label, target: __rt::Target::#target })
        });
        let name = format_ident!("__ARMS{route}");
        quote!(const #name: &[__rt::Arm] = &[#(#arms),*];)
    }
}

fn when(when: &When) -> TokenStream {
    match when {
        When::Success => quote!(Outcome(__rt::Outcome::Ok)),
        When::Choice(choice) => quote!(Choice(#choice)),
        When::On(Some(Outcome::Failed) | None) => quote!(Outcome(__rt::Outcome::Failed)),
        When::On(Some(Outcome::TimedOut)) => quote!(Outcome(__rt::Outcome::TimedOut)),
        When::On(Some(Outcome::Cancelled)) => quote!(Outcome(__rt::Outcome::Cancelled)),
    }
}

pub fn constant(given: Option<&TokenStream>, default: TokenStream) -> TokenStream {
    given.map_or(default, |value| block(value, span_of(value)))
}
