// `[[limit]]` holds across the gates of a project.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, choicesOf } from '../support/agent.mjs';
import { HookCaller } from '../support/hook.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

const limit = (keys, tool = 'mcp:mail:mark') => `limit = [{ tool = "${tool}", ${keys} }]`;

function start(t, keys) {
  const scratch = new Scratch(t);
  const mail = new FixtureServer(scratch, { name: 'mail' });
  scratch.writeUserPolicy('tools.allow = "*"', keys ? limit(keys) : '', mail.declaration);
  const connect = async () => {
    const agent = await Agent.connect(scratch);
    await agent.untilListed('mail__mark');
    return Object.assign(agent, { send: (label = 'sent') => agent.call('mail__mark', { label }) });
  };
  return { scratch, mail, connect };
}

test('of many calls at once through two gates and a hook, just so many run', async (t) => {
  const { scratch, mail, connect } = start(t, 'calls = 6, per = "1h"');
  const agents = [await connect(), await connect()];
  const hook = new HookCaller(scratch, 'claude');
  assert.equal((await hook.call('mcp__mail__mark', {})).says, 'allow');
  await Promise.all(Array.from({ length: 30 }, (_, index) => agents[index % 2].send()));
  assert.equal(mail.marks().length, 5);
  assertFailed(await agents[0].send(), 'limit of 6 calls per 1h .* next may run in (1h|59m)');
  assert.equal((await hook.call('mcp__mail__mark', {})).says, 'deny');
  assertSucceeded(await agents[0].call('mail__control', { label: 'not counted' }));
});

test('a call may go on once the oldest no longer counts', async (t) => {
  const { mail, connect } = start(t, 'calls = 1, per = "300ms"');
  const agent = await connect();
  assertSucceeded(await agent.send('first'));
  await until('room for a call', async () => !(await agent.send('later')).isError);
  assert.deepEqual(mail.marks(), ['first', 'later']);
});

test('a limit for a session can ask each time, and a new session starts anew', async (t) => {
  const { mail, connect } = start(t, 'calls = 1, per = "session", verdict = "ask"');
  const agent = await connect();
  agent.willAnswer('once', 'deny');
  assertSucceeded(await agent.send('first'));
  assertSucceeded(await agent.send('approved'));
  assertFailed(await agent.send('denied'), '1 call per session');
  assert.deepEqual(choicesOf(agent.prompts[1]), ['deny', 'once']);
  await agent.client.close();
  const next = await connect();
  assertSucceeded(await next.send('anew'));
  assert.deepEqual([mail.marks(), next.prompts], [['first', 'approved', 'anew'], []]);
});

test('replay counts the recorded calls against a new limit', async (t) => {
  const { scratch, connect } = start(t);
  const agent = await connect();
  for (let call = 0; call < 5; ++call) await agent.send();
  scratch.write('next.toml', limit('calls = 2, per = "1d"'));
  const { changes } = scratch.report(['replay', 'next.toml']);
  assert.deepEqual(changes.map(({ after, calls }) => [after, calls]), [['deny', 3]]);
});

test('a mistake in a limit is refused with its fix', (t) => {
  const scratch = new Scratch(t);
  for (const [keys, message] of [
    ['calls = 0, per = "1h"', /use tools.deny/],
    ['calls = 1', /"per" is missing/],
    ['calls = 1, per = "hour"', /as in "1h", or write "session"/],
    ['calls = 1, per = "1h", verdict = "allow"', /does nothing/],
  ]) {
    scratch.write('toolgate.toml', limit(keys));
    assert.match(scratch.run(['trust']).stderr, message);
  }
});
