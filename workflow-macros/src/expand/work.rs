//! A node's keys as an expression of type `Work`, for an async block.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

use super::{Expander, alias, child, code::Context, definition::constant};
use crate::{
    graph::Place,
    model::{Answer, Closure, Command, Keys, Kind, Text, Time},
    tokens::{generated_at, span_of},
};

impl Expander<'_> {
    pub fn work(&self, index: usize) -> TokenStream {
        let node = &self.graph.nodes()[index];
        let output = alias(index);
        let step = Step {
            expander: self,
            index,
            keys: &node.keys,
            output: quote!(#output),
            context: Context::asynchronous(Place::Node(index)),
        };
        match node.kind {
            Kind::Agent | Kind::Decision => step.agent(),
            Kind::Compute => step.run(Expander::value),
            Kind::Action => step.run(Expander::effect),
            Kind::Shell => step.shell(),
            Kind::Checkpoint => step.checkpoint(),
            Kind::Ask => step.ask(),
            Kind::Wait => step.wait(),
            Kind::Subagent => step.subagent(),
            Kind::Parallel => quote!(__rt::machine::eval::unknown()),
            Kind::Call => step.call(),
            Kind::Broken => self.unknown_value(),
        }
    }
}

struct Step<'a> {
    expander: &'a Expander<'a>,
    index: usize,
    keys: &'a Keys,
    output: TokenStream,
    context: Context,
}

impl<'a> Step<'a> {
    fn agent(&self) -> TokenStream {
        let prompt = self.required(self.keys.prompt.as_ref());
        let validate = self.hook(self.keys.validate.as_ref(), &quote!(validate));
        let model = self.model();
        quote!(__rt::Work::Agent { prompt: #prompt, model: #model, validate: #validate })
    }

    fn subagent(&self) -> TokenStream {
        let (prompt, model) = (self.required(self.keys.prompt.as_ref()), self.model());
        let cwd = optional(self.keys.cwd.as_ref().map(|cwd| self.text(cwd)));
        let validate = self.hook(self.keys.validate.as_ref(), &quote!(validate));
        quote!(__rt::Work::Subagent { prompt: #prompt, model: #model, cwd: #cwd, validate: #validate })
    }

    fn model(&self) -> TokenStream {
        let [name, thinking] = [&self.keys.model, &self.keys.thinking]
            .map(|text| optional(text.as_ref().map(|text| self.text(text))));
        quote!(__rt::Model::new(#name, #thinking))
    }

    fn run(
        &self,
        evaluate: fn(&Expander<'a>, &Closure, &TokenStream, Context) -> TokenStream,
    ) -> TokenStream {
        let Some(run) = &self.keys.run else { return self.expander.unknown_value() };
        let output = self.encoded(&evaluate(self.expander, run, &self.output, self.context));
        quote!(__rt::Work::Done(#output))
    }

    fn shell(&self) -> TokenStream {
        let keys = self.keys;
        let argv = match &keys.command {
            Some(Command::List(arguments)) => {
                let arguments = arguments.iter().map(|argument| self.text(argument));
                quote!(::std::vec::Vec::from([#(#arguments),*]))
            }
            Some(Command::Computed(closure)) => {
                self.value(closure, &quote!(::std::vec::Vec<::std::string::String>))
            }
            None => self.expander.unknown_value(),
        };
        let [cwd, stdin] = [&keys.cwd, &keys.stdin]
            .map(|text| optional(text.as_ref().map(|text| self.text(text))));
        let env = keys.env.iter().map(|(name, text)| {
            let text = self.text(text);
            quote!((#name, #text))
        });
        let allow_failure = constant(keys.allow_failure.as_ref(), quote!(false));
        let max_output =
            optional(keys.max_output.as_ref().map(|limit| constant(Some(limit), quote!())));
        let parse = self.hook(keys.parse.as_ref(), &quote!(parse));
        quote! {
            __rt::Work::Shell {
                command: __rt::Command {
                    argv: #argv,
                    cwd: #cwd,
                    env: ::std::vec::Vec::from([#(#env),*]),
                    stdin: #stdin,
                    allow_failure: #allow_failure,
                    max_output: #max_output,
                },
                parse: #parse,
            }
        }
    }

    fn checkpoint(&self) -> TokenStream {
        let name = &self.expander.graph.nodes()[self.index].name.text;
        let summary = self.keys.summary.as_ref();
        let summary = summary
            .map_or_else(|| quote!(::std::string::String::from(#name)), |text| self.text(text));
        let output = match (&self.keys.run, &self.keys.output) {
            (Some(run), _) => self.value(run, &self.output),
            (None, None) => quote!(Output { summary: ::core::clone::Clone::clone(&__summary) }),
            (None, Some(_)) => self.expander.unknown_value(),
        };
        let output = self.encoded(&output);
        quote!({
            let __summary = #summary;
            __rt::Work::Checkpoint { output: #output, summary: __summary }
        })
    }

    fn ask(&self) -> TokenStream {
        let prompt = self.required(self.keys.prompt.as_ref());
        let output = &self.output;
        let default = self.keys.default.as_ref().map(|answer| match answer {
            Answer::Choice(name) => {
                let mut choices = self.keys.choices.iter().flatten();
                if !choices.any(|choice| choice.name.text == name.text) {
                    return self.expander.unknown_value();
                }
                let choice = &self.expander.names.nodes[self.index].1;
                let variant = format_ident!("{}", name.variant());
                quote!(<#output as ::core::convert::From<_>>::from(#choice::#variant))
            }
            Answer::Text(text, span) => {
                let text = self.text(text);
                quote_spanned! {generated_at(*span)=> {
                    let __text = #text;
                    ::core::convert::From::from(__text)
                }}
            }
            Answer::Value(closure) => self.value(closure, output),
        });
        let default = optional(default.map(|default| self.encoded(&default)));
        quote!(__rt::Work::Ask { prompt: #prompt, default: #default })
    }

    fn wait(&self) -> TokenStream {
        let duration = match &self.keys.duration {
            Some(Time::Computed(closure)) => self.value(closure, &quote!(::core::time::Duration)),
            Some(fixed) => self.expander.fixed_duration(fixed),
            None => self.expander.unknown_value(),
        };
        quote!(__rt::Work::Wait(#duration))
    }

    fn call(&self) -> TokenStream {
        let mut child = child(self.index);
        let span = self.keys.workflow.as_ref().map_or_else(Span::call_site, span_of);
        child.set_span(span);
        let input = match &self.keys.input {
            Some(closure) => self.value(closure, &quote!(Input)),
            None if self.keys.has_strays || self.keys.given("input").is_some() => {
                self.expander.unknown_value()
            }
            None => quote_spanned!(span=> <Input as __rt::machine::fit::NoInput>::VALUE),
        };
        quote!({
            type Input = <#child as __rt::Workflow>::Input;
            const _: usize = <#child as __rt::machine::fit::CallableWith<__Deps>>::CHECK;
            __rt::Work::Call(__rt::machine::eval::encode_input::<Input>(#input)?)
        })
    }

    /// `validate` or `parse`, which the engine calls later with a value.
    fn hook(&self, closure: Option<&Closure>, wrapper: &TokenStream) -> TokenStream {
        let output = &self.output;
        optional(closure.map(|closure| {
            let checked =
                self.expander.fallible(closure, output, Context::sync(self.context.place));
            quote!(__rt::machine::eval::#wrapper::<#output>(move |__given| __rt::Ok(#checked)))
        }))
    }

    fn encoded(&self, value: &TokenStream) -> TokenStream {
        let output = &self.output;
        quote!(__rt::machine::eval::encode_output::<#output>(#value)?)
    }

    fn required(&self, text: Option<&Text>) -> TokenStream {
        text.map_or_else(|| self.expander.unknown_value(), |text| self.text(text))
    }

    fn text(&self, text: &Text) -> TokenStream {
        self.expander.text(text, self.context)
    }

    fn value(&self, closure: &Closure, ty: &TokenStream) -> TokenStream {
        self.expander.value(closure, ty, self.context)
    }
}

pub fn optional(value: Option<TokenStream>) -> TokenStream {
    value.map_or_else(|| quote!(__rt::None), |value| quote!(__rt::Some(#value)))
}
