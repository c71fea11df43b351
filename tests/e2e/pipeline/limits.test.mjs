// Each limit, passed under a cap on the gate's memory. It refuses, and goes on.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { HttpWire, Listener } from '../support/listener.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { modernMeta } from '../support/modern.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer, declareServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';
import { Wire, callLine } from '../support/wire.mjs';

const mebibyte = Buffer.alloc(2 ** 20, 'x');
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
  const reply = (result) => `id=$((id+1)); echo '{"jsonrpc":"2.0","id":'$id',"result":${result}}'`;
  const hello = reply('{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}');
  return declareServer('odd', ['sh', '-c', `read a; ${hello}; read a; ${then(reply)}`]);
}

// Adds such a server with one tool, which does `then` once it has listed it.
async function addShellServer({ scratch, wire }, then, ...policy) {
  const listing = (reply) => `read a; ${reply('{"tools":[{"name":"t"}]}')}; ${then(reply)}`;
  scratch.writeUserPolicy(shellServer(listing), ...policy);
  await until('its tool', async () => (await wire.request('tools/list')).line.includes('odd__t'));
}

// A slow machine only ends this wait early.
async function untilStill(count) {
  for (let last; last !== count(); await sleep(200)) last = count();
}

async function sendLargeCalls({ write }, count) {
  for (let id = 0; id < count; id += 1) {
    const [before, after] = callLine(id, 'odd__t', '{"a":"|"}').split('|');
    for (const part of [before, mebibyte, `${after}\n`]) await write(part);
  }
}

test('a message of 300 MiB', async (t) => {
  const { write, refusal, assertGoesOn } = await start(t, 256);
  for (let sent = 0; sent < 300; sent += 1) await write(mebibyte);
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

test('300 MiB of calls for a server that does not read', async (t) => {
  const gate = await start(t, 256);
  await addShellServer(gate, () => 'exec sleep 600');
  await sendLargeCalls(gate, 300);
  await gate.refusal(/is not reading: more than 64 MiB/);
  await gate.assertGoesOn();
});

// The worst case: 256 MiB of calls are held twice, and the server's queue is nearly full too.
test('640 MiB of calls for a server that falls behind and never answers', async (t) => {
  const gate = await start(t, 768);
  await addShellServer(gate, () => 'head -c 200M >/dev/null; exec sleep 600');
  await sendLargeCalls(gate, 640);
  await gate.refusal(/limit of 256 MiB/);
  for (let id = 0; id < 640; id += 1) {
    gate.wire.send({ method: 'notifications/cancelled', params: { requestId: id } });
  }
  await gate.assertGoesOn();
});

test('100 MB of results for an agent that does not read', async (t) => {
  const { scratch, wire, assertGoesOn } = await start(t, 256);
  const result = `{"content":[{"type":"text","text":"'$long'"}]}`;
  const loud = (reply) =>
    `long=$(printf %01000000d 0); while read a; do ${reply(result)}; echo >>markers/sent; done`;
  await addShellServer({ scratch, wire }, loud, `write.allow = "${scratch.path('markers')}"`);
  wire.process.stdout.pause();
  for (let id = 0; id < 100; id += 1) wire.sendLine(callLine(id, 'odd__t', '{}'));
  await until('the queue to fill', () => scratch.lines('markers/sent').length >= 64);
  await untilStill(() => scratch.lines('markers/sent').length);
  assert.ok(scratch.lines('markers/sent').length < 80);
  wire.process.stdout.resume();
  for (let id = 0; id < 100; id += 1) await wire.next((reply) => reply.id === id && reply.result);
  await assertGoesOn();
});

test('a batch with 400 MB of replies', async (t) => {
  const gate = await start(t, 256);
  const { wire, assertGoesOn } = gate;
  const result = `{"content":[{"type":"text","text":"'$long'"}]}`;
  const loud = (reply) => `long=$(printf %04000000d 0); while read a; do ${reply(result)}; done`;
  await addShellServer(gate, loud);
  const calls = Array.from({ length: 100 }, (_, id) => callLine(id, 'odd__t', '{}'));
  wire.sendLine(`[${calls}]`);
  const replies = await wire.next(Array.isArray);
  assert.equal(new Set(replies.map(({ id }) => id)).size, 100);
  assert.equal(replies.filter((reply) => reply.result).length, 16);
  assert.match(replies.at(-1).error.message, /limit of 64 MiB/);
  wire.sendLine(`[${calls[0]}]`);
  assert.ok((await wire.next(Array.isArray))[0].result);
  await assertGoesOn();
});

test('200 running calls of built-in tools', needsSandbox, async (t) => {
  const policy = ['builtins = ["bash"]', 'exec.allow = ["sleep"]'];
  const { wire, refusal, assertGoesOn } = await start(t, 256, ...policy);
  const args = '{"command":"sleep 600"}';
  for (let id = 0; id < 200; id += 1) wire.sendLine(callLine(id, 'bash', args));
  await refusal(/limit of 128 running calls/);
  await assertGoesOn();
});

test('1,025 calls that wait for a retry', async (t) => {
  const scratch = new Scratch(t);
  scratch.trustPolicy('tools.allow = ["mcp"]', new FixtureServer(scratch).declaration);
  const wire = new Wire(scratch, capped(256));
  const question = { message: 'Why?', requestedSchema: { type: 'object', properties: {} } };
  const args = { method: 'elicitation/create', params: question };
  const params = { name: 'fixture__request', arguments: args, _meta: modernMeta() };
  const call = (retry) => wire.request('tools/call', { ...params, ...retry });
  const park = async () => ({ requestState: (await call()).result.requestState });

  const [oldest, second] = [await park(), await park()];
  for (let round = 0; round < 33; round += 1) await Promise.all(Array.from({ length: 31 }, park));
  assert.match((await call(oldest)).error.message, /unknown, used or expired/);
  assert.equal((await call(second)).result.resultType, 'input_required');
});

test('1,025 sessions over HTTP', async (t) => {
  const scratch = new Scratch(t);
  scratch.trustPolicy('builtins = ["read"]');
  const listener = await Listener.start(scratch, [], capped(512));
  const open = () => HttpWire.connect(listener, 'legacy');

  const [oldest, second] = [await open(), await open()];
  for (let round = 0; round < 33; round += 1) await Promise.all(Array.from({ length: 31 }, open));
  assert.equal((await oldest.request('ping')).status, 404);
  assert.deepEqual((await second.request('ping')).result, {});
});

test('20 sandboxes share one copy of 20,000 rules', needsSandbox, (t) => {
  const scratch = new Scratch(t);
  const patterns = Array.from({ length: 20_000 }, (_, rule) => `*.kind${rule}`);
  const server = shellServer((reply) => `read a; ${reply('{"tools":[{"name":"t"}]}')}; read a`);
  const servers = Array.from({ length: 20 }, (_, name) => server.replace('odd', `s${name}`));
  scratch.trustPolicy(`read.deny = ${JSON.stringify(patterns)}`, ...servers);
  assert.equal(scratch.output(['tools'], capped(96)).match(/^mcp:s\d+:t /gm).length, 20);
});

test('`log --verify` reads 50 MB of records in 24 MiB', (t) => {
  const scratch = new Scratch(t);
  const call = `"identity":"mcp:a:b","arguments":{"a":"${'x'.repeat(10_000)}"}`;
  let hash = '';
  const records = Array.from({ length: 5000 }, (_, number) => {
    const record = `{"v":1,"session":"s","call":${number},${call},"outcome":"refused"`;
    hash = createHash('sha256').update(hash + record).digest('hex');
    return `${record},"hash":"${hash}"}\n`;
  });
  scratch.write(`${scratch.state}/audit/trail.jsonl`, records.join(''));
  assert.equal(scratch.output(['log', '--verify'], capped(24)), '5000 records, intact\n');
});
