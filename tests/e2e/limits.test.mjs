// Each limit, passed by far more than the gate's memory could hold. It refuses, and goes on.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';

import { Scratch } from './support/scratch.mjs';
import { FixtureServer, declareServer } from './support/servers.mjs';
import { until } from './support/wait.mjs';
import { Wire, callLine } from './support/wire.mjs';

const mebibyte = 'x'.repeat(2 ** 20);
const capped = (mebibytes) => ({ under: ['prlimit', `--data=${mebibytes * 2 ** 20}`] });

async function start(t, mebibytes, ...policy) {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch);
  scratch.trustPolicy(...policy, 'tools.allow = ["mcp"]', server.declaration);
  const wire = await Wire.connect(scratch, capped(mebibytes));
  const write = (text) => wire.process.stdin.write(text) || once(wire.process.stdin, 'drain');
  const refusal = (cause) => wire.next(({ line }) => cause.test(line.slice(0, 2000)));
  async function assertGoesOn() {
    await wire.call('fixture__control', { label: 'after' });
    assert.deepEqual(server.marks(), ['after']);
  }
  return { scratch, wire, write, refusal, assertGoesOn };
}

// A server in a few lines of shell, which does `then` once it has been greeted.
function shellServer(then) {
  const reply = (result) => `id=$((id + 1)); echo '{"jsonrpc":"2.0","id":'$id',"result":${result}}'`;
  const hello = reply('{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}');
  return declareServer('odd', ['sh', '-c', `read a; ${hello}; read a; ${then(reply)}`]);
}

test('a message of 512 MiB', async (t) => {
  const { write, refusal, assertGoesOn } = await start(t, 256);
  for (let sent = 0; sent < 512; sent += 1) await write(mebibyte);
  await write('\n');
  await refusal(/limit of 64 MiB/);
  await assertGoesOn();
});

for (const [what, line, cause] of [
  ['30 million nested arrays', () => '['.repeat(30e6), /limit of 128/],
  ['a batch of 15 million messages', () => `[${'1,'.repeat(15e6)}1]`, /1024 messages/],
  [
    'a command line of 30 MiB',
    () => callLine(1, 'bash', `{"command":"${'ls;'.repeat(10 << 20)}"}`),
    /limit of 1 MiB/,
  ],
]) {
  test(what, async (t) => {
    const { wire, refusal, assertGoesOn } = await start(t, 256, 'builtins = ["bash"]');
    wire.sendLine(line());
    await refusal(cause);
    await assertGoesOn();
  });
}

test('a policy file of 8 GiB', (t) => {
  const scratch = new Scratch(t);
  scratch.write('huge.toml', '');
  fs.truncateSync(scratch.path('huge.toml'), 2 ** 33);
  const { status, stderr } = scratch.run(['lint', '--policy', 'huge.toml'], capped(64));
  assert.equal(status, 2);
  assert.match(stderr, /16 MiB/);
});

test('a hook that prints without end', async (t) => {
  const hook = 'hooks.before = { tool = "mcp:fixture:mark", command = ["yes"] }';
  const { wire, assertGoesOn } = await start(t, 256, hook);
  assert.match((await wire.call('fixture__mark', { label: 'refused' })).line, /limit of 64 MiB/);
  await assertGoesOn();
});

test('a list of tools without end', async (t) => {
  const page = `{"tools":[{"name":"t'$id'","description":"'$long'"}],"nextCursor":"'$id'"}`;
  const endless = (reply) => `long=$(printf %0100000d 0); while read a; do ${reply(page)}; done`;
  const { scratch, wire, assertGoesOn } = await start(t, 256);
  scratch.writeUserPolicy(shellServer(endless));
  await until('the list to be refused', () => /odd.* 64 MiB/.test(wire.stderr));
  await assertGoesOn();
});

test('2,000 prompts', async (t) => {
  const policy = 'tools.ask = ["mcp:fixture:mark"]';
  const { scratch, wire, refusal, assertGoesOn } = await start(t, 256, policy);
  const approver = scratch.start(['approve', '--json']);
  const isPrompted = once(approver.stdout.resume(), 'data');
  wire.sendLine(callLine(0, 'fixture__mark', '{"label":0}'));
  await isPrompted;
  for (let id = 1; id < 2000; id += 1) {
    wire.sendLine(callLine(id + 2000, 'fixture__mark', `{"label":${id}}`));
  }
  await refusal(/limit of 256 waiting prompts/);
  await assertGoesOn();
});

test('768 MiB of calls for a server that does not read', async (t) => {
  const deaf = (reply) => `read a; ${reply('{"tools":[{"name":"t"}]}')}; exec sleep 600`;
  const { scratch, wire, write, refusal, assertGoesOn } = await start(t, 512);
  scratch.writeUserPolicy(shellServer(deaf));
  await until('its tool', async () => (await wire.request('tools/list')).line.includes('odd__t'));
  for (let id = 0; id < 768; id += 1) await write(`${callLine(id, 'odd__t', `{"a":"${mebibyte}"}`)}\n`);
  await refusal(/is not reading: more than 64 MiB/);
  await assertGoesOn();
});

test('1 GiB of calls that a server reads and never answers', async (t) => {
  const mute = (reply) => `read a; ${reply('{"tools":[{"name":"t"}]}')}; cat >/dev/null`;
  const { scratch, wire, write, refusal, assertGoesOn } = await start(t, 768);
  scratch.writeUserPolicy(shellServer(mute));
  await until('its tool', async () => (await wire.request('tools/list')).line.includes('odd__t'));
  for (let id = 0; id < 1000; id += 1) await write(`${callLine(id, 'odd__t', `{"a":"${mebibyte}"}`)}\n`);
  await refusal(/limit of 256 MiB/);
  for (let id = 0; id < 1000; id += 1) {
    wire.send({ method: 'notifications/cancelled', params: { requestId: id } });
  }
  await assertGoesOn();
});

test('400 MB of results for an agent that does not read', async (t) => {
  const { scratch, wire, assertGoesOn } = await start(t, 256);
  const result = `{"content":[{"type":"text","text":"'$long'"}]}`;
  const loud = (reply) =>
    `read a; ${reply('{"tools":[{"name":"t"}]}')}; long=$(printf %01000000d 0); ` +
    `while read a; do ${reply(result)}; echo >>markers/sent; done`;
  scratch.writeUserPolicy(shellServer(loud), `write.allow = "${scratch.path('markers')}"`);
  await until('its tool', async () => (await wire.request('tools/list')).line.includes('odd__t'));
  wire.process.stdout.pause();
  for (let id = 0; id < 400; id += 1) wire.sendLine(callLine(id, 'odd__t', '{}'));
  await until('the queue to fill', () => scratch.lines('markers/sent').length >= 64);
  wire.process.stdout.resume();
  for (let id = 0; id < 400; id += 1) await wire.next((reply) => reply.id === id && reply.result);
  await assertGoesOn();
});

test('200 running calls of built-in tools', async (t) => {
  const policy = ['builtins = ["bash"]', 'exec.allow = ["sleep"]'];
  const { wire, refusal, assertGoesOn } = await start(t, 256, ...policy);
  for (let id = 0; id < 200; id += 1) wire.sendLine(callLine(id, 'bash', '{"command":"sleep 600"}'));
  await refusal(/limit of 128 running calls/);
  await assertGoesOn();
});
