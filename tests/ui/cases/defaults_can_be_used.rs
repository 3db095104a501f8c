use typed_workflow::prelude::*;

workflow! {
    Review {
        ask approve { prompt: "Ship it?", choices: [ship, hold], default: hold }
        ask confirm { prompt: "Sure?", choices: [yes, no], timeout: 1h, default: nope }

        start -> approve -> confirm -> end;
    }
}

fn main() {}
