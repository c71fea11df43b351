// `[[credentials]]` and masking: the host gets the token, and nothing else does.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { netRule, NetworkScratch, shell } from '../support/network.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

const token = 'decoy-7d20c6f1b8a4';

const credentialFor = (host) =>
  `[[credentials]]\nhost = "${host}"\nheader = "Authorization"\n` +
  'value = "Bearer ${DECOY}"\nurl_env = "API_URL"';

// The variable's name does not look secret, so only the credential makes it one.
async function start(t, ...rules) {
  const scratch = new NetworkScratch(t);
  const [api, other] = [await scratch.site({ tls: true }), await scratch.site()];
  const allowed = netRule('allow', api.hosts('api.test'), other.hosts('other.test'));
  scratch.env.DECOY = token;
  scratch.trustPolicy(allowed, ...rules, credentialFor(api.at('api.test')));
  return { scratch, api, other };
}

function assertNotOnDisk(scratch) {
  const { status, stdout } = scratch.execute(['grep', '-rlF', token, scratch.root]);
  assert.deepEqual({ status, stdout }, { status: 1, stdout: '' });
}

describe('a credential', needsSandbox, () => {
  test('reaches its host from a command, in place of what the command sent', async (t) => {
    const { scratch, api } = await start(t);
    const line = 'curl -fsS -H "Authorization: Bearer mine" "$API_URL/v1/items?page=2"';

    assert.equal(await scratch.outputInside(line), 'hello\n');
    const [{ url, headersDistinct }] = api.requests;
    assert.equal(url, '/v1/items?page=2');
    assert.deepEqual(headersDistinct.authorization, [`Bearer ${token}`]);
    assert.deepEqual(headersDistinct.host, [api.at('api.test')]);
    assert.equal(scratch.admissions('api.test')[0].verdict, 'allow');
    assertNotOnDisk(scratch);
  });

  test('reaches its host from a server, on each request', async (t) => {
    const { scratch, api } = await start(t);
    scratch.declareFixture();
    const line = 'curl -fsS "$API_URL/one" --next -fsS -d sent "$API_URL/echo"';

    assert.equal((await shell(await scratch.agent(), line)).stdout, 'hello\nsent');
    const sent = api.requests.map(({ headers }) => headers.authorization);
    assert.deepEqual(sent, [`Bearer ${token}`, `Bearer ${token}`]);
    assertNotOnDisk(scratch);
  });

  test("is in neither the tool's environment nor its files", async (t) => {
    const { scratch } = await start(t);
    const line = 'curl -fsS "$API_URL" && cat /proc/[0-9]*/environ; grep -rs "" . ~ /tmp /run';

    const { stdout } = await scratch.inside(line);
    assert.match(stdout, /^hello\n.*API_URL=http:\/\/127\.0\.0\.1:/s);
    assert.ok(!stdout.includes(token));
  });

  test('is masked when its host sends it back', async (t) => {
    const { scratch } = await start(t);
    const echoed = await scratch.outputInside('curl -fsS "$API_URL/headers"');

    assert.match(JSON.parse(echoed).authorization, /^Bearer \*+$/);
    assert.ok(!echoed.includes(token));
  });

  test('is masked wherever in the value it stands', async (t) => {
    const { scratch, api } = await start(t);
    const usual = credentialFor(api.at('api.test'));
    const credential = usual.replace('Bearer ${DECOY}', 't=${DECOY}; v');
    scratch.trustPolicy(netRule('allow', api.hosts('api.test')), credential);

    const echoed = await scratch.outputInside('curl -fsS "$API_URL/headers"');
    assert.match(JSON.parse(echoed).authorization, /^t=\*+; v$/);
  });

  test('goes to no other allowed host', async (t) => {
    const { scratch, api, other } = await start(t);
    const url = other.url('other.test');

    await scratch.outputInside(`curl -fsS ${url} && curl -fsSL "$API_URL/redirect?to=${url}"`);
    await scratch.inside(`curl -s -H 'Host: ${other.at('other.test')}' "$API_URL"
      curl -s --proxy "$API_URL" ${url}`);
    assert.ok(other.requests.length >= 2);
    assert.ok(!other.requests.some(({ rawHeaders }) => rawHeaders.join().includes(token)));
    assert.ok(api.requests.every(({ headers }) => headers.host === api.at('api.test')));
  });

  test('does not open a host that is denied', async (t) => {
    const { scratch, api } = await start(t, netRule('deny', 'api.test'));

    assert.match(await scratch.outputInside('curl -s "$API_URL"'), /NETWORK_DENIED.*api\.test/s);
    assert.equal(api.connections, 0);
  });

  test('is not sent to a host whose certificate is not trusted', async (t) => {
    const { scratch, api } = await start(t);
    delete scratch.env.SSL_CERT_FILE;

    assert.match(await scratch.outputInside('curl -s "$API_URL"'), /NETWORK_UNAVAILABLE/);
    assert.deepEqual([api.connections, api.requests.length], [1, 0]);
  });

  test("is not sent to a host with another's certificate", async (t) => {
    const { scratch, api } = await start(t);
    const host = api.at('localhost');
    scratch.trustPolicy(netRule('allow', host), credentialFor(host));

    assert.match(await scratch.outputInside('curl -s "$API_URL"'), /NETWORK_UNAVAILABLE/);
    assert.deepEqual([api.connections, api.requests.length], [1, 0]);
  });

  test('in an untrusted file is ignored', async (t) => {
    const { scratch, api } = await start(t);
    scratch.output(['trust', '--revoke']);
    scratch.writeUserPolicy(netRule('allow', api.hosts('api.test')));

    assert.equal(await scratch.outputInside('echo "${API_URL-unset}"'), 'unset\n');
  });
});

describe('a known secret is kept from results, calls and the trail', needsSandbox, () => {
  for (const [title, variable, table] of [
    ['a variable with a secret-like name', 'DECOY_API_KEY', ''],
    ["a credential's value", 'DECOY', credentialFor('api.test')],
  ]) {
    test(title, async (t) => {
      const scratch = new NetworkScratch(t);
      const server = new FixtureServer(scratch);
      scratch.env[variable] = token;
      scratch.writeUserPolicy('tools.ask = "mcp:fixture"', server.declaration, table);
      const agent = await scratch.agent();
      agent.willAnswer('once');

      const line = `echo with ${token.slice(0, 4)}''${token.slice(4)}.`;
      const shown = assertSucceeded(await agent.call('fixture__shell', { line }));
      assert.ok(shown.includes('with [masked].') && !shown.includes(token), shown);
      assertFailed(await agent.call('fixture__mark', { label: `with ${token}.` }), 'of a secret');
      assert.deepEqual([server.marks(), agent.prompts.length], [[], 1]);
      assert.ok(!JSON.stringify(scratch.log()).includes(token));
      scratch.remove('markers');
      assertNotOnDisk(scratch);
    });
  }
});

test('a known secret is masked in all else that a server says', async (t) => {
  const scratch = new NetworkScratch(t);
  const said = `with ${token}.`;
  const server = new FixtureServer(scratch, { instructions: said, greeting: said });
  scratch.env.DECOY_API_KEY = token;
  const given = 'env.DECOY_API_KEY = "${DECOY_API_KEY}"';
  scratch.writeUserPolicy('tools.allow = "mcp:fixture"', server.declaration, given);
  const agent = await scratch.agent();
  const shown = { instructions: agent.client.getInstructions() };

  shown.prompt = await agent.client.getPrompt({ name: 'fixture__greet' });
  const log = { method: 'notifications/message', params: { level: 'info', data: said } };
  await agent.call('fixture__stray', { line: JSON.stringify({ jsonrpc: '2.0', ...log }) });
  shown.log = agent.notifications;
  const onprogress = (report) => (shown.progress = report);
  await agent.call('fixture__progress', { message: said, pause: 20 }, { onprogress });
  const question = { message: said, requestedSchema: { type: 'object', properties: {} } };
  await agent.call('fixture__request', { method: 'elicitation/create', params: question });
  shown.question = agent.prompts;
  const result = JSON.stringify({ content: [], structuredContent: { [said]: 1 } });
  shown.key = await agent.call('fixture__verbatim', { result });
  await agent.call('fixture__complain', { line: said });
  shown.errors = await until('its line', () => agent.stderr.match(/fixture: with .*/)?.[0]);

  assert.equal(Object.keys(shown).length, 7);
  for (const [where, what] of Object.entries(shown)) {
    const text = JSON.stringify(what);
    assert.ok(text.includes('with [masked].') && !text.includes(token), `${where}: ${text}`);
  }
});
