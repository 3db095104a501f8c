//! The workflow that most end-to-end tests run.

use std::time::Duration;

use typed_workflow::prelude::*;

workflow! {
    /// One step to get the agent started, the step under test, and one to follow its timeout.
    pub Subject {
        input: { task: String = "Do the work.", seconds: u64 = 120 },

        agent greet {
            prompt: "Say hello.",
            output: { note: String },
        }
        agent work {
            prompt: "{input.task}",
            output: { note: String },
            timeout: |input| Duration::from_secs(input.seconds),
        }
        agent recover {
            prompt: "That took too long. Say where you got to.",
            output: { note: String },
        }

        start -> greet -> work -> end;
        work on timed_out -> recover -> end;
    }
}
