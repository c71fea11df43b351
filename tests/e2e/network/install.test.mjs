// `install_net`: a server may fetch itself, and then that door closes.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { needsSandbox } from '../support/machine.mjs';
import { netRule, NetworkScratch, shell } from '../support/network.mjs';
import { declareServer } from '../support/servers.mjs';
import { registryHandler } from '../support/sites.mjs';
import { until } from '../support/wait.mjs';

const npxServer = declareServer('fixture', ['npx', '-y', 'sample', '{"folder": "/tmp"}']);
const installNetOf = (scratch) => scratch.report(['explain']).install_net;

// The user's npm is set to a registry of the test's own.
async function start(t, { name = 'registry.test', tls, rules = [] } = {}) {
  const scratch = new NetworkScratch(t);
  const registry = await scratch.site({ tls, handler: registryHandler(scratch) });
  const settings = ['audit=false', 'update-notifier=false', 'fetch-retries=0'];
  settings.push(`registry=${registry.url(name)}`, ...scratch.lines('../home/.npmrc'));
  scratch.write('../home/.npmrc', settings.join('\n'));
  scratch.writeUserPolicy(...rules, 'tools.allow = "mcp:*"', npxServer);
  return { scratch, registry };
}

describe('a server started by `npx -y`', needsSandbox, () => {
  for (const [name, tls] of [['registry.test', true], ['127.0.0.1', false]]) {
    test(`fetches itself from ${name}, and cannot reach it after its handshake`, async (t) => {
      const { scratch, registry } = await start(t, { name, tls });
      const agent = await scratch.agent();
      await agent.untilListed('fixture__shell');

      assert.deepEqual(agent.prompts, []);
      assert.ok(registry.requests.some(({ url }) => url === '/sample.tgz'));
      assert.ok(scratch.log().some(({ identity }) => identity === 'host::install'));
      await until('its connections to close', () => registry.sockets.size === 0);
      const before = registry.connections;
      const { status } = await shell(agent, `curl -fs ${registry.url(name, '/sample')}`);
      assert.notEqual(status, 0);
      assert.equal(registry.connections, before);
    });
  }

  for (const [title, rule] of [
    ['against a deny rule', netRule('deny', 'registry.test')],
    ['under lockdown', 'level = "lockdown"'],
  ]) {
    test(`cannot fetch itself ${title}`, async (t) => {
      const { scratch, registry } = await start(t, { rules: [rule] });
      const agent = await scratch.agent();

      const failure = /fixture.*exited/s;
      await until('the server to fail', async () => failure.test(await agent.status()));
      assert.equal(registry.connections, 0);
    });
  }
});

describe('`explain` shows as install_net', needsSandbox, () => {
  test("the registry of the user's npm, by file or by variable", async (t) => {
    const { scratch, registry } = await start(t);

    assert.deepEqual(installNetOf(scratch), { fixture: [registry.at('registry.test')] });
    assert.ok(scratch.output(['explain']).includes(registry.at('registry.test')));
    scratch.env.npm_config_registry = registry.url('other.test');
    assert.deepEqual(installNetOf(scratch), { fixture: [registry.at('other.test')] });
  });

  test("no registry that the project's own files name", async (t) => {
    const { scratch, registry } = await start(t);
    scratch.write('package.json', '{}');
    scratch.write('.npmrc', `registry=${registry.url('other.test')}`);

    assert.deepEqual(installNetOf(scratch), { fixture: [registry.at('registry.test')] });
  });

  test("the index of the user's uv", (t) => {
    const scratch = new NetworkScratch(t);
    scratch.writeUserPolicy(declareServer('fixture', ['uvx', 'sample']));
    const index = '[[index]]\nurl = "https://registry.test:8443/simple"\ndefault = true';
    scratch.write('../home/.config/uv/uv.toml', index);

    assert.deepEqual(installNetOf(scratch), { fixture: ['registry.test:8443'] });
    scratch.env.UV_DEFAULT_INDEX = 'https://other.test:8443/simple';
    assert.deepEqual(installNetOf(scratch), { fixture: ['other.test:8443'] });
  });

  test('what the policy sets instead, and nothing under lockdown', async (t) => {
    const { scratch } = await start(t);

    scratch.writeUserPolicy(npxServer, 'install_net = ["other.test:8443"]');
    assert.deepEqual(installNetOf(scratch), { fixture: ['other.test:8443'] });
    scratch.writeUserPolicy('level = "lockdown"', npxServer);
    assert.deepEqual(Object.values(installNetOf(scratch)).flat(), []);
  });
});
