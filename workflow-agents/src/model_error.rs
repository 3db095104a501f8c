//! Tells a provider's passing trouble from a lasting one.

use typed_workflow_core::agent::AgentError;

/// A spent allowance says nothing about the step, so it must not take an `on failed` edge. As
/// `Busy` it ends in a pause, and the run goes on once the limit is reset or raised.
const SPENT: &[&str] = &["quota", "credit balance", "usage limit", "usage_limit"];

/// For errors with no HTTP status: those of the connection, and those in the middle of a stream.
const PASSING: &[&str] = &[
    "overloaded",
    "rate limit",
    "rate_limit",
    "too many requests",
    "throttl",
    "unavailable",
    "server error",
    "server_error",
    "connection",
    "network error",
    "fetch failed",
    "socket hang up",
    "timed out",
    "terminated",
    "econnre",
    "etimedout",
    "enotfound",
];

/// Classifies what an agent flagged as a failed model request. Never pass it other text.
///
/// `retried` says that the agent took the error for a passing one, which settles unclear cases.
pub(crate) fn classify(message: &str, retried: bool, how_to_log_in: &str) -> AgentError {
    let lowercase = message.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
    let text = format!("the model request failed: {message}");
    match http_status(&lowercase) {
        Some(402 | 408 | 429 | 500..) => AgentError::Busy(text),
        _ if mentions(SPENT) => AgentError::Busy(text),
        Some(401) => unauthorized(message, how_to_log_in),
        None if !retried && mentions(&["api key", "api-key", "unauthorized"]) => {
            unauthorized(message, how_to_log_in)
        }
        None if retried || mentions(PASSING) => AgentError::Busy(text),
        _ => AgentError::Failed(text),
    }
}

/// A model request that failed for want of a login.
pub(crate) fn unauthorized(message: &str, how_to_log_in: &str) -> AgentError {
    AgentError::Failed(format!("the model request failed: {message}\nTo log in, {how_to_log_in}."))
}

/// The first number that stands where a status would: at the start, or after a word for one.
fn http_status(message: &str) -> Option<u16> {
    let words = message.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let previous = ["status"].into_iter().chain(words.clone());
    previous
        .zip(words)
        .filter(|(previous, _)| matches!(*previous, "status" | "code" | "http" | "error"))
        .filter_map(|(_, word)| word.parse().ok())
        .find(|status| (400..600).contains(status))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_busy(message: &str, retried: bool) -> bool {
        matches!(classify(message, retried, "log in"), AgentError::Busy(_))
    }

    #[test]
    fn load_lost_connections_and_spent_allowances_are_busy() {
        for message in [
            "429 slow down",
            "529 {\"type\":\"error\"}",
            "OpenAI API error (503): try later",
            "{\"error\":{\"code\":500,\"status\":\"INTERNAL\"}}",
            "Overloaded",
            "Connection error.",
            "read ECONNRESET",
            "402 Payment Required",
            "400 Your credit balance is too low",
            "You have hit your usage limit.",
        ] {
            assert!(is_busy(message, false), "{message}");
        }
    }

    #[test]
    fn a_refused_request_fails_whatever_it_mentions() {
        for message in [
            "400 the field `connection` is unavailable",
            "400 max_tokens must be below 500",
            "404 no such model: error 503",
            "403 Forbidden",
            "at most 512 tools are allowed",
        ] {
            assert!(!is_busy(message, false), "{message}");
        }
    }

    #[test]
    fn the_agents_own_retry_settles_only_an_unclear_error() {
        assert!(!is_busy("the stream stopped early", false));
        assert!(is_busy("the stream stopped early", true));
        assert!(!is_busy("400 bad timeout", true));
    }
}
