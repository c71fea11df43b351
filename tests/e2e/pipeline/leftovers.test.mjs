// What a killed gate cannot remove, the next one that ends does.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { Agent } from '../support/agent.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { Scratch } from '../support/scratch.mjs';
import { Wire } from '../support/wire.mjs';

test("a killed gate's files go, and a living gate's stay", needsSandbox, async (t) => {
  const scratch = new Scratch(t);
  scratch.trustPolicy('builtins = ["bash"]', 'exec.allow = ["sleep"]');
  const bystander = await Wire.connect(scratch);
  const stored = () =>
    ['sessions', 'prompts']
      .map((name) => path.join(scratch.state, name))
      .filter((folder) => scratch.exists(folder))
      .flatMap((folder) => fs.readdirSync(folder).map((name) => path.join(folder, name)));

  // With a /tmp, a log and an open prompt.
  async function busyGate() {
    const before = stored();
    const agent = await Agent.connect(scratch);
    const job = await agent.call('bash', { command: 'sleep 600', background: true });
    const prompt = agent.holdPrompt();
    const asking = agent.call('bash', { command: 'touch asked' }).catch(() => {});
    await prompt;
    const files = stored().filter((file) => !before.includes(file));
    assert.ok(files.some((file) => file.endsWith('.prompt')));
    assert.ok(files.some((file) => file.includes('/sessions/')));
    return { agent, asking, files: [...files, path.dirname(job.structuredContent.log)] };
  }
  const living = await busyGate();
  const killed = await busyGate();
  process.kill(killed.agent.client.transport.pid, 'SIGKILL');
  await killed.asking;
  const halfWritten = path.join(scratch.state, 'prompts/0123456789abcdef.draft');
  scratch.write(halfWritten, '{');

  assert.equal(await bystander.close(), 0);
  const all = [...living.files, ...killed.files, halfWritten];
  assert.deepEqual(all.filter((file) => scratch.exists(file)), living.files);
});
