// An agent that works with the gate's own tools, and how plugins are declared.
import assert from 'node:assert/strict';

import { Agent } from './agent.mjs';
import { peakMemoryOf, processesOf } from './processes.mjs';
import { guardedProject } from './sandbox.mjs';

// One word for a shell.
export const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// `name` is PLUGIN.TOOL. Further lines of the table may follow.
export function declarePlugin(name, command, schema = {}) {
  return [
    `[plugins.${name}]`,
    'description = "A tool for tests."',
    `input_schema = ${JSON.stringify(JSON.stringify({ type: 'object', ...schema }))}`,
    `command = ${JSON.stringify(command)}`,
  ].join('\n');
}

// Connects to a guarded project with the built-in tools on. `policy` starts at line 3.
export async function startHost(t, policy = [], { user, ...options } = {}) {
  const scratch = guardedProject(t, { user, policy: ['builtins = true', ...policy] });
  return { scratch, agent: await Agent.connect(scratch, options) };
}

// The gate cannot see into a script, so only the kernel holds what `script` runs.
export const allowScripts = 'exec.allow = "sh scripts/*"';

let scripts = 0;

// Puts the text into a file that `allowScripts` covers. Returns the command that runs it.
export function writeScript(scratch, text) {
  const file = `scripts/${++scripts}.sh`;
  scratch.write(file, text);
  return `sh ${file}`;
}

// The result fits a model's context, and neither the gate nor what it keeps running has grown.
export function assertBounded(scratch, text) {
  assert.ok(text.length < 500_000, `the result has ${text.length} characters`);
  const peak = Math.max(...processesOf(scratch).map(({ id }) => peakMemoryOf(id)));
  assert.ok(peak > 0 && peak < 128 * 2 ** 20, `a process held ${peak} bytes`);
}
