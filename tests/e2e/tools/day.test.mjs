// A whole day through the built-in `bash`: nothing fails, and only the pushes ask.
import { test } from 'node:test';

import { Agent, assertSucceeded } from '../support/agent.mjs';
import { days, setUpDay } from '../support/days.mjs';
import { needsSandbox, noLandlock, noSandbox, withoutUserNamespaces } from '../support/machine.mjs';
import { Scratch } from '../support/scratch.mjs';
import { patience } from '../support/wait.mjs';

async function workThrough(t, name, under = []) {
  const scratch = new Scratch(t);
  const day = await setUpDay(scratch, name, under);
  const agent = await Agent.connect(scratch, { under });
  agent.willAnswer(...day.lines.map(() => 'once'));

  const timeout = 4 * patience;
  for (const command of day.lines)
    assertSucceeded(await agent.call('bash', { command, timeout_ms: timeout }, { timeout }));
  day.check(agent.prompts.map(({ message }) => message));
}

for (const name of Object.keys(days))
  test(`a day on a ${name} project`, needsSandbox, (t) => workThrough(t, name));

test('a Node day where user namespaces are forbidden', { skip: noSandbox || noLandlock(4) }, (t) =>
  workThrough(t, 'Node', withoutUserNamespaces),
);
