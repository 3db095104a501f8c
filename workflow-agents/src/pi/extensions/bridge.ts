// Offers the workflow tool, and relays each call to the engine as an input dialog.

import { readFileSync } from "node:fs";
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";

interface Settings {
  tool: Pick<ToolDefinition, "name" | "description" | "parameters">;
  /** The dialog title by which the engine knows this extension. */
  channel: string;
}

interface Verdict {
  accepted: boolean;
  text: string;
}

export default function bridge(pi: ExtensionAPI): void {
  const file = new URL("bridge.json", import.meta.url);
  const { channel, tool }: Settings = JSON.parse(readFileSync(file, "utf8"));

  // pi refuses to start if two extensions load with the same tool. Later, the first one wins.
  pi.on("session_start", (_event, { ui }) => {
    if (pi.getAllTools().some(({ name }) => name === tool.name)) {
      ui.notify(`another extension's \`${tool.name}\` tool is hidden during this run`);
    }
    pi.registerTool({
      ...tool,
      label: tool.name,
      exposure: "model-only",
      executionMode: "sequential",
      annotations: { destructiveHint: false, openWorldHint: false },
      // Wrapped, any call passes pi's own check, so the engine judges and counts them all.
      prepareArguments: (call: unknown) => ({ step: "", attempt: "", output: call }),
      async execute(_id, { output: call }: { output: unknown }, signal, _onUpdate, ctx) {
        const answer = await ctx.ui.input(channel, JSON.stringify(call), { signal });
        if (answer === undefined) throw new Error("The step was stopped.");
        const { accepted, text }: Verdict = JSON.parse(answer);
        return {
          content: [{ type: "text", text }],
          details: {},
          isError: !accepted,
          terminate: accepted,
        };
      },
    });
  });

  // An extension that narrows the tools, such as a plan mode, does not know to keep this one.
  pi.on("before_agent_start", () => {
    const active = pi.getActiveTools();
    if (!active.includes(tool.name)) pi.setActiveTools([...active, tool.name]);
  });
}
