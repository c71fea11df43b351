// The policy of the fault run, and the mix of calls that it makes.
import { fileURLToPath } from 'node:url';

export function policyFor(scratch) {
  scratch.write('server.mjs', scratch.read(fileURLToPath(new URL('server.mjs', import.meta.url))));
  scratch.write('ran/bash', '');
  scratch.write('.env', 'KEY=decoy');
  const server = (name) => `
    [servers.${name}]
    command = ${JSON.stringify(process.execPath)}
    args = ["server.mjs", "ran/${name}"]
    call_timeout = "3s"
    effects.open.read = "path"`;
  return `
    builtins = ["bash"]
    tools.allow = ["mcp:*:work", "mcp:*:open", "mcp:*:toggled"]
    tools.deny = ["mcp:*:wipe"]
    read.deny = [".env"]
    write.allow = ["ran/**"]
    exec.deny = ["printf"]
    rule = { tool = "mcp:*:asked", verdict = "ask", remember = false }
    ${server('a')}
    ${server('b')}`;
}

// Numbers from 0 up to a bound, the same ones for the same seed.
export function seededChoices(seed) {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

function bash(program, id) {
  return { tool: 'bash', args: { command: `${program} >> ran/bash # call ${id}` } };
}

// Each with its share of 200 calls.
const kinds = [
  [113, () => ({ kind: 'allowed', tool: 'work' })],
  [1, () => ({ kind: 'allowed, 64 KB', tool: 'work', args: { text: 'x'.repeat(64_000) } })],
  [20, () => ({ kind: 'allowed path', tool: 'open', args: { path: 'server.mjs' } })],
  [20, () => ({ kind: 'toggled', tool: 'toggled' })],
  [4, () => ({ kind: 'approved once', tool: 'asked', answer: 'once' })],
  [4, () => ({ kind: 'approved always', tool: 'granted', answer: 'always' })],
  [1, (id) => ({ kind: 'allowed command', ...bash(`echo ${id}`, id) })],
  [16, () => ({ kind: 'denied tool', tool: 'wipe', isDenied: true })],
  [16, () => ({ kind: 'denied path', tool: 'open', args: { path: './.env' }, isDenied: true })],
  [4, () => ({ kind: 'denied by answer', tool: 'asked', answer: 'deny', isDenied: true })],
  [1, (id) => ({ kind: 'denied command', ...bash(`printf '${id}\\n'`, id), isDenied: true })],
].flatMap(([share, make]) => Array(share).fill(make));

function addressed(id, server, call) {
  if (call.tool === 'bash') return { id, ...call };
  return { id, ...call, tool: `${server}__${call.tool}`, args: { call: id, ...call.args } };
}

export function usualCalls(below) {
  return (id) => addressed(id, 'ab'[below(2)], kinds[below(kinds.length)](id));
}

export const callWith = (server, args) => (id) =>
  addressed(id, server, { kind: 'allowed', tool: 'work', args });

export const idInRecord = ({ arguments: args }) =>
  args?.call ?? Number(/# call (\d+)/.exec(args?.command)?.[1]);
