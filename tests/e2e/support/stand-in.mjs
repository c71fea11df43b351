// Programs that are named like the agent CLIs, and run their last argument as a shell line.
import assert from 'node:assert/strict';

import { guardedProject } from './sandbox.mjs';

export const agentNames = ['claude', 'codex', 'gemini', 'opencode'];

export function projectWithAgents(t, options) {
  const scratch = guardedProject(t, options);
  const script = '#!/bin/sh\nfor line; do :; done\neval "$line"\n';
  for (const name of agentNames) scratch.write(`../bin/${name}`, script, { mode: 0o755 });
  scratch.env.PATH = `${scratch.path('../bin')}:${scratch.env.PATH}`;
  return scratch;
}

export const runWords = (name, line, flags = ['--yes']) => ['run', ...flags, '--', name, line];

// Fails unless the program really started.
export function asAgent(scratch, name, line, flags) {
  const result = scratch.run(runWords(name, `echo started\n${line}`, flags));
  assert.match(result.stdout, /^started\n/, `exit ${result.status}: ${result.stderr}`);
  return { ...result, stdout: result.stdout.slice('started\n'.length) };
}

export function assertNotStarted(scratch, name, flags, explanation) {
  const { status, stdout, stderr } = scratch.run(runWords(name, 'touch src/ran', flags));
  assert.deepEqual({ status, stdout }, { status: 125, stdout: '' }, stderr);
  assert.match(stderr, explanation);
  assert.ok(!scratch.exists('src/ran'));
  return stderr;
}
