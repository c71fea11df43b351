// Commands in the background: early ends, and protected files that appear while they run.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded, choicesOf, textOf } from '../support/agent.mjs';
import { allowScripts, startHost, writeScript } from '../support/host.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { until } from '../support/wait.mjs';

async function startJob(t, options) {
  const { scratch, agent } = await startHost(t, [allowScripts], options);
  const bash = (command, args) => agent.call('bash', { command, ...args });
  const { log } = (await bash('sleep 600', { background: true })).structuredContent;
  const stop = async () => assertSucceeded(await bash('true', { replaces: log }));
  return { scratch, agent, bash, stop };
}

describe('a background command', needsSandbox, () => {
  test('that ends at once says so, with its output', async (t) => {
    const { scratch, bash } = await startJob(t);
    const command = writeScript(scratch, 'echo why; exit 3');

    // On a busy machine one may well take longer than the gate waits.
    const failed = await until('an early end', async () => {
      const result = await bash(command, { background: true });
      return result.isError && result;
    });
    assertFailed(failed, /why\n\[exited with status 3\]/);
    assertSucceeded(await bash('true', { replaces: failed.structuredContent.log }));
  });

  test('cannot be replaced by a log that never was', async (t) => {
    const { bash } = await startJob(t);
    assertFailed(await bash('true', { replaces: '/no/such.log' }), 'no background command');
  });
});

describe('a protected file that appears beside a background command', needsSandbox, () => {
  test('stays if the user keeps it, and goes at once if they deny it', async (t) => {
    const { scratch, agent, bash, stop } = await startJob(t);
    agent.willAnswer('keep', 'deny');

    scratch.write('.claude/settings.json', '{}');
    await until('the question', () => agent.prompts.length === 1);
    scratch.write('.claude/settings.local.json', '{}');
    await until('it to go', () => !scratch.exists('.claude/settings.local.json'));
    assert.match(textOf(await bash('true')), /settings\.local\.json.*set aside/);
    assert.doesNotMatch(await stop(), /set aside/);
    assert.ok(scratch.exists('.claude/settings.json'));
    assert.deepEqual(agent.prompts.map(choicesOf), Array(2).fill(['deny', 'keep']));
  });

  test('is set aside at its end if nobody answered', async (t) => {
    const { scratch, agent, stop } = await startJob(t);
    const held = agent.holdPrompt();
    scratch.write('.mcp.json', '{}');
    await held;

    assert.ok(scratch.exists('.mcp.json'));
    assert.match(await stop(), /\.mcp\.json.*set aside/);
    assert.ok(!scratch.exists('.mcp.json'));
  });

  test('is set aside when the session ends with the question open', async (t) => {
    const { scratch, agent } = await startJob(t);
    const held = agent.holdPrompt();
    scratch.write('.mcp.json', '{}');
    await held;

    await agent.client.close();
    await until('it to go', () => !scratch.exists('.mcp.json'));
  });

  test("is copied before a key is taken out, if it is git's configuration", async (t) => {
    const { scratch, stop } = await startJob(t, { capabilities: {} });
    scratch.git(['init', 'sub']);
    scratch.git(['-C', 'sub', 'config', 'alias.st', 'status']);

    const [, copy] = (await stop()).match(/alias\.st was taken out.* kept as (\S+)/);
    assert.match(fs.readFileSync(copy, 'utf8'), /st = status/);
    assert.doesNotMatch(scratch.read('sub/.git/config'), /st = status/);
  });

  test('stays if a call outside the sandbox was approved to write it', async (t) => {
    const { scratch, agent, bash, stop } = await startJob(t);
    agent.willAnswer('once');

    assertSucceeded(await bash('echo {} >.mcp.json', { needs: { unsandboxed: true } }));
    await stop();
    assert.deepEqual([scratch.exists('.mcp.json'), agent.prompts.length], [true, 1]);
  });
});

test('a fence that goes with a set-aside file frees no other command', needsSandbox, async (t) => {
  const { scratch, agent } = await startHost(t, [allowScripts]);
  const run = (script) => agent.call('bash', { command: writeScript(scratch, script) });
  const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;
  const first = run(`echo a > .mcp.json; ${waitFor('second-runs')}`);
  await until('the file', () => fs.existsSync(scratch.path('.mcp.json')));
  const second = run(`touch second-runs; ${waitFor('first-ended')}; echo b > .mcp.json`);
  assert.match(textOf(await first), /set aside/);
  scratch.write('first-ended', '');
  assert.match(textOf(await second), /set aside/);
  assert.equal(fs.existsSync(scratch.path('.mcp.json')), false);
});
