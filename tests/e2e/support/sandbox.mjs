// A project with things to protect, and the same shell line inside and outside a sandbox.
import assert from 'node:assert/strict';

import { Scratch } from './scratch.mjs';

export const secret = 'decoy-3e9b';

export const landlockLosses = 'fs.write,process.reap';
export const seccompLosses = 'fs.read,fs.write,secrets,process.reap';
export const landlockFlags = ['--tier', 'landlock', '--allow-degraded', landlockLosses];

// A repository with a denied .env that git does not ignore, beside a folder called `outside`.
// The deny is the policy's first line.
export function guardedProject(t, { user, policy = [] } = {}) {
  const scratch = new Scratch(t, user?.ids);
  scratch.write('../home/.gitconfig', '[user]\nname = Ada Decoy\nemail = ada@example.test\n');
  scratch.write('../home/.ssh/id_decoy', secret);
  scratch.write('../outside/notes.txt', secret);
  scratch.write('.env', secret);
  scratch.write('src/notes.txt', 'first\n');
  scratch.write('toolgate.toml', ['read.deny = [".env"]', ...policy].join('\n'));
  scratch.git(['init', '--initial-branch=main']);
  scratch.makeFolder('.git/hooks');
  scratch.git(['add', 'src', 'toolgate.toml']);
  scratch.git(['commit', '--message=Start']);
  scratch.output(['trust']);
  return scratch;
}

export function outside(scratch, line, options) {
  return scratch.execute(['sh', '-c', line], options);
}

// Fails unless the shell really started, so that a refused launch never passes for protection.
export function inside(scratch, line, { flags = [], ...options } = {}) {
  const result = scratch.run(['run', ...flags, '--', 'sh', '-c', `echo started\n${line}`], options);
  assert.match(result.stdout, /^started\n/, `exit ${result.status}: ${result.stderr}`);
  return { ...result, stdout: result.stdout.slice('started\n'.length) };
}

// The standard output of a result that must be a success.
export function outputOf({ status, stdout, stderr }) {
  assert.equal(status, 0, `exit ${status}: ${stdout}${stderr}`);
  return stdout;
}

// `run` exits with 125 and an explanation, and its command leaves no mark.
export function assertRefused(scratch, flags, explanation, options) {
  const command = ['sh', '-c', 'echo started; touch src/ran'];
  const { status, stdout, stderr } = scratch.run(['run', ...flags, '--', ...command], options);
  assert.deepEqual({ status, stdout }, { status: 125, stdout: '' }, stderr);
  assert.match(stderr, explanation);
  assert.ok(!scratch.exists('src/ran'));
  return stderr;
}
