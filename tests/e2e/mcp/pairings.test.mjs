// The official SDKs on both sides of the gate, in every pairing of era and transport.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Listener } from '../support/listener.mjs';
import { Scratch } from '../support/scratch.mjs';
import { eras, LocalServer, RemoteServer } from '../support/sdk-servers.mjs';
import { until } from '../support/wait.mjs';

const servers = { stdio: LocalServer, HTTP: RemoteServer };
const ends = eras.flatMap((era) => Object.keys(servers).map((transport) => ({ era, transport })));
const nameOf = ({ era, transport }) => `${era} on ${transport}`;

const colour = (name) => ({ action: 'accept', content: { colour: name } });

// Each takes the agent, and a function that returns the marks made since the step began.
const steps = {
  async 'an approval'(agent, marks) {
    agent.willAnswer('deny', 'once');
    assertFailed(await agent.call('sdk__mark', { label: 'denied' }));
    assertSucceeded(await agent.call('sdk__mark', { label: 'approved' }));

    assert.match(agent.prompts.at(-1).message, /mcp:sdk:mark[^]*approved/);
    assert.deepEqual(marks(), ['approved']);
  },

  async "the server's own elicitation, after an approval"(agent, marks) {
    const before = agent.prompts.length;
    agent.willAnswer('once', colour('teal'));
    assert.equal(assertSucceeded(await agent.call('sdk__ask')), 'marked teal');

    const [approval, ...rest] = agent.prompts.slice(before).map(({ message }) => message);
    assert.match(approval, /mcp:sdk:ask/);
    assert.deepEqual(rest, ['[server sdk] Which colour?']);
    assert.deepEqual(marks(), ['teal']);
  },

  async 'progress, and then cancellation'(agent, marks) {
    const reports = [];
    const cancel = new AbortController();
    const onprogress = ({ progress, total }) => reports.push(`${progress}/${total}`);
    const call = agent.call('sdk__work', {}, { onprogress, signal: cancel.signal });

    await until('progress', () => reports.length >= 2);
    assert.deepEqual([reports, marks()], [['1/3', '2/3'], ['started']]);
    cancel.abort();
    await assert.rejects(call);
    await until('the server to stop', () => marks().includes('cancelled'));

    agent.willAnswer('once');
    assertSucceeded(await agent.call('sdk__mark', { label: 'after' }));
    assert.deepEqual(marks(), ['started', 'cancelled', 'after']);
  },
};

for (const [near, far] of ends.flatMap((one) => ends.map((other) => [one, other]))) {
  test(`agent ${nameOf(near)}, server ${nameOf(far)}`, async (t) => {
    const scratch = new Scratch(t);
    const server = await servers[far.transport].start(scratch, far.era);
    scratch.writeUserPolicy(
      'tools.ask = ["mcp:sdk:mark", "mcp:sdk:ask"]',
      'tools.allow = ["mcp:sdk:work"]',
      server.declaration,
    );
    const listener = near.transport === 'HTTP' && (await Listener.start(scratch));
    const agent = await Agent.connect(scratch, { era: near.era, listener });
    await agent.untilListed('sdk__mark');

    for (const [name, step] of Object.entries(steps)) {
      const before = server.marks().length;
      await t.test(name, () => step(agent, () => server.marks().slice(before)));
    }
  });
}
