// The part of acpx that the flow uses, so that checking it does not need acpx installed.

declare module "acpx/flows" {
  interface Context {
    input: unknown;
    state: { steps: unknown[] };
  }

  export function acp(node: {
    prompt: () => string;
    parse: (text: string, context: Context) => unknown;
  }): object;

  export function defineFlow(flow: {
    name: string;
    startAt: string;
    nodes: Record<string, object>;
    edges: { from: string; switch: { on: string; cases: Record<string, string> } }[];
  }): object;
}
