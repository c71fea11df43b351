// What the policy wants, what is in effect and what the runtime locks are told apart everywhere.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { needsSandbox, withoutUserNamespaces } from '../support/machine.mjs';
import { netRule, NetworkScratch, shell } from '../support/network.mjs';
import { assertRefused, landlockFlags, landlockLosses } from '../support/sandbox.mjs';
import { withoutListener } from '../support/supervised.mjs';
import { Terminal } from '../support/terminal.mjs';

const unlocked = { runtime_lock: { state: 'none' }, control: { mode: 'editable' } };
const partsOf = ({ wanted, effective, runtime_lock, control }) => ({
  wanted,
  effective,
  runtime_lock,
  control,
});

const locked = /No host can be reached \(NETWORK_LOCKED\), since the landlock tier.*is allowed/;

function assertLocked({ wanted, effective, runtime_lock: lock, control }, source) {
  assert.deepEqual(
    [wanted, effective, lock.state, lock.source, control.mode],
    ['allow', 'deny', 'locked', source, 'read-only'],
  );
  assert.match(lock.reason, /\w/);
}

describe('with no lock', needsSandbox, () => {
  test('no policy wants nothing, and nothing reports allow', (t) => {
    const scratch = new NetworkScratch(t);
    for (const command of ['explain', 'doctor']) {
      const { network } = scratch.report([command]);
      assert.deepEqual(partsOf(network), { wanted: null, effective: 'ask', ...unlocked });
    }
    assert.equal(scratch.report(['doctor']).capabilities['net.allowlist'].status, 'enforced');
  });

  test('what the policy wants is in effect', (t) => {
    const scratch = new NetworkScratch(t);
    const inWords = { allow: 'is allowed', ask: 'asks first', deny: 'is denied' };
    for (const [wanted, words] of Object.entries(inWords)) {
      scratch.trustPolicy(`net.default = "${wanted}"`);
      for (const command of ['explain', 'doctor']) {
        const { network } = scratch.report([command]);
        assert.deepEqual(partsOf(network), { wanted, effective: wanted, ...unlocked });
        assert.match(scratch.output([command]), RegExp(`A host that no rule names ${words}`));
      }
    }
  });

  test('an untrusted file puts no allow in effect', (t) => {
    const scratch = new NetworkScratch(t);
    scratch.write('toolgate.toml', 'net.default = "allow"');
    assert.equal(scratch.report(['explain']).network.effective, 'ask');
  });

  test('each agent has a state of its own', (t) => {
    const scratch = new NetworkScratch(t);
    scratch.trustPolicy('agents.open.net.default = "allow"', 'agents.shut.net.default = "deny"');
    const { network, agents } = scratch.report(['explain']);

    assert.equal(network.wanted, null);
    for (const [name, wanted] of [
      ['open', 'allow'],
      ['shut', 'deny'],
    ]) {
      assert.deepEqual(partsOf(agents[name].network), { wanted, effective: wanted, ...unlocked });
      assert.deepEqual(scratch.report(['explain', '--agent', name]).network, agents[name].network);
    }
  });

  test('`explain` says that data can leave through an allowed host', (t) => {
    const scratch = new NetworkScratch(t);
    scratch.trustPolicy(netRule('allow', 'ok.test'));
    assert.match(scratch.output(['explain']), /leave.*allowed host/i);
  });

  test("the model's summary has the state and the hosts", async (t) => {
    const scratch = new NetworkScratch(t);
    scratch.declareFixture('net.default = "ask"', netRule('deny', 'no.test'));
    const summary = (await scratch.agent()).client.getInstructions();

    assert.match(summary, /A host that no rule names asks first/);
    assert.match(summary, /no\.test/);
  });

  test('`run` shows a banner on a terminal, and on a pipe if there are net rules', async (t) => {
    const scratch = new NetworkScratch(t);
    await new Terminal(scratch, ['run', '--', 'true']).untilShown(/no rule names asks first/);
    assert.equal((await scratch.inside('true')).stderr, '');

    scratch.trustPolicy('net.default = "deny"');
    const { stdout, stderr } = await scratch.inside('true');
    assert.match(stderr, /no rule names is denied/);
    assert.equal(stdout, '');
  });
});

describe('under lockdown', needsSandbox, () => {
  test('a policy that allows a host is refused, for a command and for a server', async (t) => {
    const scratch = new NetworkScratch(t);
    scratch.declareFixture(netRule('allow', 'ok.test'), 'level = "lockdown"');

    assertRefused(scratch, [], /policy\.toml:1.*lockdown/s);
    const agent = await scratch.agent();
    assert.match(await agent.status(), /policy\.toml:1.*lockdown/s);
    assert.ok(!scratch.exists('markers/fixture.received'));
  });

  test('there is no broker, and nobody is asked', async (t) => {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site();
    scratch.declareFixture('level = "lockdown"', netRule('ask', site.hosts('asked.test')));
    const agent = await scratch.agent();

    const line = `env | grep -i _proxy; curl -s ${site.url('asked.test')} ${site.url('127.0.0.1')}`;
    assert.equal((await shell(agent, line)).stdout, '');
    assert.deepEqual([site.connections, agent.prompts], [0, []]);
    assert.equal(scratch.report(['explain']).network.effective, 'deny');
  });
});

describe('inside an outer sandbox with the network off', needsSandbox, () => {
  for (const outer of ['net.default = "deny"', 'level = "lockdown"']) {
    test(`the lock and its source are shown, under ${outer}`, async (t) => {
      const scratch = new NetworkScratch(t);
      scratch.writeUserPolicy(outer);
      scratch.write('inner.toml', 'net.default = "allow"');

      for (const command of ['explain', 'doctor']) {
        const args = [command, '--json', '--policy', 'inner.toml'];
        const output = scratch.output(['run', '--', scratch.binary, ...args]);
        assertLocked(JSON.parse(output).network, 'outer-sandbox');
      }
    });
  }
});

describe('on the landlock tier with no supervisor', needsSandbox, () => {
  const under = [...withoutUserNamespaces, ...withoutListener];
  const consent = (losses) => ({ under, args: ['--allow-degraded', losses] });

  test('the lock and its source are shown', async (t) => {
    const scratch = new NetworkScratch(t);
    scratch.declareFixture('net.default = "allow"', 'agents.open.net.default = "allow"');

    const { network, agents } = scratch.report(['explain'], { under });
    assertLocked(network, 'tier');
    assertLocked(agents.open.network, 'tier');
    assertLocked(scratch.report(['doctor'], { under }).network, 'tier');
    const { stderr } = await scratch.inside('true', { flags: landlockFlags, under });
    assert.match(stderr, locked);
    const agent = await scratch.agent(consent(landlockLosses));
    assert.match(agent.client.getInstructions(), locked);
  });

  test('a `net` effect fails with NETWORK_LOCKED, and no approval is offered', async (t) => {
    const scratch = new NetworkScratch(t);
    scratch.declareFixture(netRule('allow', 'ok.test'));
    const agent = await scratch.agent(consent(landlockLosses));

    for (const url of ['https://ok.test/', 'https://asked.test/']) {
      assertFailed(await agent.call('fixture__mark', { label: 'ran', url }), 'NETWORK_LOCKED');
    }
    assertSucceeded(await agent.call('fixture__control', { label: 'control' }));
    assert.deepEqual([scratch.lines('markers/fixture.marks'), agent.prompts], [['control'], []]);
  });

  test('it goes through once `net.off` is given up', async (t) => {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site();
    scratch.declareFixture(netRule('allow', site.at('ok.test')));
    const agent = await scratch.agent(consent(`${landlockLosses},net.off`));
    const url = site.url('ok.test');

    assertSucceeded(await agent.call('fixture__mark', { label: 'ran', url }));
    assert.equal((await shell(agent, `curl -s ${url}`)).stdout, 'hello\n');
  });
});
