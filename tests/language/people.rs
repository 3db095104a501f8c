use typed_workflow::{Answer, prelude::*};

workflow! {
    Approve {
        ask gate { prompt: "Ship it?", choices: [ship, hold], timeout: 24h, default: hold }
        ask note { prompt: "Why {gate.route}?", output: { text: String } }
        start -> gate -> note -> end;
    }
}

#[tokio::test]
async fn an_ask_parks_the_run_until_it_is_answered() {
    let engine = Engine::in_memory();
    let parked = engine.run::<Approve>(()).await.unwrap();
    assert_eq!((parked.status, parked.waiting_on.as_deref()), (Status::Waiting, Some("gate")));

    let answer = async |answer| {
        engine.answer::<Approve>(&parked.run_id, answer).await.unwrap().await.unwrap()
    };
    let asked_again = answer(Answer::choice(ApproveGateChoice::Ship, "")).await;
    assert!(format!("{:?}", asked_again.question).contains("Why ship?"));
    let done = answer(Answer::value(&ApproveNote { text: "ready".into() })).await;
    assert_eq!(done.output().unwrap().text, "ready");
}

workflow! {
    Unattended {
        input: u8,
        ask choice { prompt: "?", choices: [go, stop], timeout: 0s, default: stop }
        ask text { prompt: "?", output: String, timeout: 0s, default: "chose {choice.route}" }
        ask constant { prompt: "?", output: u8, timeout: 0s, default: 2 }
        ask computed {
            prompt: "?",
            output: (String, u8),
            timeout: || Duration::ZERO,
            default: |text, constant, input| (text.clone(), constant + input),
        }
        start -> choice -> text -> constant -> computed -> end;
    }
}

#[tokio::test]
async fn a_default_answers_when_time_runs_out() {
    let engine = Engine::in_memory();
    let mut report = engine.run::<Unattended>(3).await.unwrap();
    for _ in 0..4 {
        if report.status == Status::Waiting {
            report = engine.resume::<Unattended>(&report.run_id).await.unwrap().await.unwrap();
        }
    }
    assert_eq!(report.output(), Some(("chose stop".into(), 5)));
}
