use typed_workflow::prelude::*;

workflow! {
    Review {
        deps: std::cell::Cell<u8>,

        action count {
            run: async || {
                let shared = std::rc::Rc::new(1);
                std::future::ready(()).await;
                Ok(drop(shared))
            },
        }

        start -> count -> end;
    }
}

fn main() {}
