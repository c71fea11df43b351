// The sessions of one gate: slow work in one holds up no other, and they share only the policy.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { HttpWire, Listener } from '../support/listener.mjs';
import { lockStore } from '../support/lock.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { Scratch } from '../support/scratch.mjs';

async function twoSessions(t) {
  const scratch = new Scratch(t);
  scratch.write('a.txt', 'text');
  scratch.trustPolicy('builtins = true', 'read.deny = ".env"');
  const listener = await Listener.start(scratch);
  const connect = async () => {
    const wire = await HttpWire.connect(listener, 'legacy');
    return async (...call) => (await wire.call(...call)).result;
  };
  return { scratch, first: await connect(), second: await connect() };
}

test('an allowed call does not wait for a locked state.db', needsSandbox, async (t) => {
  const { scratch, first, second } = await twoSessions(t);
  assertSucceeded(await second('read', { path: 'a.txt' }));
  const unlock = await lockStore(scratch);

  let isAnswered = false;
  const asking = first('write', { path: 'b.txt', content: '' }).finally(() => (isAnswered = true));
  for (let call = 0; call < 3; ++call) assertSucceeded(await second('read', { path: 'a.txt' }));
  assert.equal(isAnswered, false, 'the call that asks needs the grants');

  // A new deny needs no store either, nor does an event on the folder itself.
  fs.utimesSync(scratch.project, new Date(), new Date());
  fs.appendFileSync(scratch.path('toolgate.toml'), '\ntools.deny = "builtin::read"\n');
  assertFailed(await second('read', { path: 'a.txt' }), 'Denied');
  unlock();
  assertFailed(await asking, 'needs approval');
});

test("a session reads its own logs with no rule, and not another's", needsSandbox, async (t) => {
  const { first, second } = await twoSessions(t);
  const { log } = (await first('bash', { command: 'echo mine', background: true }))
    .structuredContent;
  const folder = log.slice(0, log.lastIndexOf('/'));
  for (const call of [
    ['read', { path: log }],
    ['grep', { pattern: 'min.', path: folder }],
    ['bash', { command: `cat ${log}` }],
  ]) {
    assert.match(assertSucceeded(await first(...call)), /mine/);
    assertFailed(await second(...call), 'needs approval');
  }
});
