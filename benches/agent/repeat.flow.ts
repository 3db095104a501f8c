// The benchmark's loop as an acpx flow: one agent step, repeated in one session.

import { acp, defineFlow } from "acpx/flows";

export default defineFlow({
  name: "repeat",
  startAt: "work",
  nodes: {
    work: acp({
      prompt: () => "Do the next piece of work.",
      parse: (text: string, { input, state }) => {
        const more = state.steps.length + 1 < (input as { steps: number }).steps;
        return { ...JSON.parse(text), route: more ? "again" : "done" };
      },
    }),
    finish: { nodeType: "compute", run: () => null },
  },
  edges: [{ from: "work", switch: { on: "$.route", cases: { again: "work", done: "finish" } } }],
});
