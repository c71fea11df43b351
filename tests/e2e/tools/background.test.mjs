// Commands in the background: early ends, and protected files that appear while they run.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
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

  test('leaves alone a protected file that you make meanwhile', async (t) => {
    const { scratch, agent, stop } = await startJob(t);
    scratch.write('.claude/settings.json', '{}');
    await stop();
    assert.deepEqual([scratch.exists('.claude/settings.json'), agent.prompts], [true, []]);
  });
});
