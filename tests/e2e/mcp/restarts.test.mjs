// Servers that crash, hang or are declared anew, next to one that must not notice.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { processesOf } from '../support/processes.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

// Connects to the servers `one` and `two`. The options and policy lines are for `one`.
async function start(t, options = {}, ...lines) {
  const scratch = new Scratch(t);
  const one = new FixtureServer(scratch, { name: 'one', ...options });
  const two = new FixtureServer(scratch, { name: 'two' });
  const declare = (...more) =>
    scratch.writeUserPolicy('tools.allow = ["*"]', two.declaration, one.declaration, ...more);
  declare(...lines);
  scratch.write('settings', '');
  const agent = await Agent.connect(scratch);
  await agent.untilListed('two__mark', ...(options.startAfter ? [] : ['one__mark']));

  return {
    scratch,
    one,
    agent,
    declare,
    idsOfOne: () =>
      processesOf(scratch)
        .filter(({ command }) => command === one.command.join(' '))
        .map(({ id }) => id),
    untilOneMarks: (label) =>
      until('one to be back', async () => !(await agent.call('one__mark', { label })).isError),
    async assertTwoIsUntouched() {
      assertSucceeded(await agent.call('two__mark', { label: 'alive' }));
      assert.equal(two.received('initialize').length, 1);
    },
  };
}

const calledTools = (server) => server.received('tools/call').map(({ params }) => params.name);

test('a server killed in a call fails it, comes back, and is not sent it again', async (t) => {
  const { one, agent, idsOfOne, untilOneMarks, assertTwoIsUntouched } = await start(t);
  const waiting = agent.call('one__hang');
  await until('the call', () => calledTools(one).length === 1);

  process.kill(idsOfOne()[0], 'SIGKILL');
  assertFailed(await waiting, /\bone\b/, /signal 9|SIGKILL|killed/i);
  assert.ok((await agent.toolNames()).includes('one__mark'));
  await assertTwoIsUntouched();

  await untilOneMarks('back');
  assert.deepEqual(calledTools(one), ['hang', 'mark']);
  assert.equal(await agent.status(), undefined);
});

test('a server that exits fails every waiting call with its status', async (t) => {
  const { one, agent, untilOneMarks } = await start(t);
  const waiting = agent.call('one__hang');
  assertSucceeded(await agent.call('one__mark', { label: 'not held up' }));

  assertFailed(await agent.call('one__die'), /\bone\b.*\b3\b/);
  assertFailed(await waiting, /\bone\b.*\b3\b/);
  await untilOneMarks('back');
  assert.deepEqual(calledTools(one), ['hang', 'mark', 'die', 'mark']);
});

test('a server that cannot come back is reported, and retried with back-off', async (t) => {
  const session = await start(t, { settings: 'settings' }, 'read.allow = ["."]');
  const { scratch, one, agent } = session;
  scratch.remove('settings');
  await agent.call('one__die');

  await until('three restarts', () => one.starts().length >= 4);
  await until('the status', async () => /\bone\b/.test(await agent.status()));
  await session.assertTwoIsUntouched();
  // Load only lengthens a pause, and one that never grew would be 100 ms and a start.
  const [, ...restarts] = one.starts();
  assert.ok(restarts[2] - restarts[0] >= 500, `restarted at ${restarts}`);

  scratch.write('settings', '');
  await session.untilOneMarks('back');
  assert.deepEqual(one.marks(), ['back']);
});

test('a server that hangs at its start is ended and reported', async (t) => {
  const session = await start(t, { startAfter: 'never' }, 'start_timeout = "1s"');
  const { agent, one } = session;

  await until('the status', async () => /\bone\b.*(\b1 ?s|time)/.test(await agent.status()));
  assert.match(assertSucceeded(await agent.call('toolgate_status')), /\bone\b/);
  await until('the server to end', () => session.idsOfOne().length === 0);
  await session.assertTwoIsUntouched();
  assert.ok(one.starts().length <= 1);
});

test('a call that outlasts `call_timeout` fails and is cancelled', async (t) => {
  const { one, agent, untilOneMarks } = await start(t, {}, 'call_timeout = "1s"');

  assertFailed(await agent.call('one__hang'), /\bone\b/, /\b1 ?s|time/);
  const notice = await until('the notice', () => one.received('notifications/cancelled')[0]);
  assert.equal(notice.params.requestId, one.received('tools/call')[0].id);
  await untilOneMarks('after');
  assert.equal(one.starts().length, 1);
});

test('progress keeps a call alive past `call_timeout`', async (t) => {
  const { agent } = await start(t, {}, 'call_timeout = "2s"');
  const steps = { count: 30, pause: 100 };
  assertSucceeded(await agent.call('one__progress', steps, { onprogress: () => {} }));
});

test('a reload restarts the server that changed, and no other', async (t) => {
  const { one, agent, declare, idsOfOne, assertTwoIsUntouched } = await start(t);
  const [before] = idsOfOne();
  declare('env.KEY = "new"');

  const read = () => agent.call('one__variable', { name: 'KEY' }).then(assertSucceeded, () => '');
  await until('the new variable', async () => (await read()) === 'new');
  await until('the old server to end', () => !idsOfOne().includes(before));
  assert.equal(one.starts().length, 2);
  await assertTwoIsUntouched();
});
