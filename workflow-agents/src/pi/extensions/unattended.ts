// Makes pi safe to run with nobody watching.

import { type ChildProcess, spawn } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function unattended(pi: ExtensionAPI): void {
  declineStartupDialogs(pi);
  pi.on("session_start", () => subscribe("child_process", tether));
  pi.on("session_shutdown", () => void unsubscribe("child_process", tether));
}

/** pi reads no input until start-up is over, so a dialog opened then could never be closed. */
function declineStartupDialogs(pi: ExtensionAPI): void {
  let restore = (): void => {};
  pi.on("session_start", ({ reason }, { ui }) => {
    if (reason !== "startup") return;
    const decline =
      <T>(answer: T) =>
      async (title: string): Promise<T> => {
        ui.notify(`declined an extension's question: ${title}`);
        return answer;
      };
    const { confirm, select, input, editor } = ui;
    restore = () => void Object.assign(ui, { confirm, select, input, editor });
    ui.confirm = decline(false);
    ui.select = ui.input = ui.editor = decline(undefined);
  });
  pi.on("input", ({ source }) => {
    if (source === "rpc") restore();
  });
}

/** Waits on a pipe that only pi holds, then kills the process group given as `$1`. */
const WATCHDOG = 'read -r _; kill -s KILL -- "-$1" 2>/dev/null';

/**
 * pi runs each command in a process group of its own, which it kills only on an orderly exit.
 * A watchdog beside the command covers a crash, a broken pipe and SIGKILL.
 */
function tether(message: unknown): void {
  const { process: child } = message as { process: ChildProcess };
  child.once("spawn", () => {
    if (child.spawnargs.includes(WATCHDOG)) return;
    // It holds pi's stderr, so that the engine can wait for it.
    const watchdog = spawn("/bin/sh", ["-c", WATCHDOG, "watchdog", String(child.pid)], {
      cwd: "/",
      detached: true,
      stdio: ["pipe", "ignore", "inherit"],
    });
    watchdog.on("error", (error) => console.error(`no watchdog for a command: ${error.message}`));
    child.once("exit", () => watchdog.kill("SIGKILL"));
  });
}
