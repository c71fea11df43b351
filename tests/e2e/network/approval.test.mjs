// A connection is a call like any other: asked about, remembered, recorded, and judged again.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { assertSucceeded, choicesOf } from '../support/agent.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { netRule, NetworkScratch, shell } from '../support/network.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

// The lines of the policy are: allow ok.test, ask about asked.test, deny no.test.
async function start(t) {
  const scratch = new NetworkScratch(t);
  const site = await scratch.site();
  scratch.declareFixture(
    netRule('allow', site.hosts('ok.test')),
    netRule('ask', 'asked.test'),
    netRule('deny', 'no.test'),
  );
  const agent = await scratch.agent();
  const get = async (name, by = agent) => (await shell(by, `curl -s ${site.url(name)}`)).stdout;
  return { scratch, site, agent, get };
}

describe('an asked host', needsSandbox, () => {
  for (const [how, flags] of Object.entries({
    HTTP: '',
    CONNECT: '--proxytunnel',
    SOCKS5: '--proxy "$ALL_PROXY"',
    'the resolver': '--noproxy "*"',
  })) {
    test(`counts no connection until the answer, then goes on, by ${how}`, async (t) => {
      const { site, agent } = await start(t);
      const held = agent.holdPrompt();
      const call = shell(agent, `curl -fsS ${flags} ${site.url('asked.test')}`);

      const prompt = await held;
      await agent.client.ping();
      assert.equal(site.connections, 0);
      prompt.answer('once');
      assert.equal((await call).stdout, 'hello\n');
      assert.deepEqual([site.connections, agent.prompts.length], [1, 1]);
    });
  }

  test('is shown with its server and rule, and `deny` refuses it', async (t) => {
    const { site, agent, get } = await start(t);
    agent.willAnswer('deny');

    assert.match(await get('asked.test'), /NETWORK_DENIED.*asked\.test/s);
    assert.equal(site.connections, 0);
    const [prompt] = agent.prompts;
    for (const part of [site.at('asked.test'), 'fixture', 'policy.toml:2']) {
      assert.ok(prompt.message.includes(part), `no ${part} in: ${prompt.message}`);
    }
    const choices = ['deny', 'once', 'session', 'always', 'session-hosts', 'always-hosts'];
    assert.deepEqual(choicesOf(prompt), choices);
  });

  test('is asked about again after `once`, but not after `session`', async (t) => {
    const { scratch, site, agent, get } = await start(t);
    agent.willAnswer('once', 'session');

    for (const prompts of [1, 2, 2]) {
      assert.equal(await get('asked.test'), 'hello\n');
      assert.equal(agent.prompts.length, prompts);
      await until('the connection to close', () => site.sockets.size === 0);
    }
    assert.match(await get('other.test'), /NETWORK_DENIED/);
    assert.match(await get('asked.test', await scratch.agent()), /NETWORK_DENIED/);
  });

  test('is open to later sessions after `always`, until a deny', async (t) => {
    const { scratch, site, agent, get } = await start(t);
    agent.willAnswer('always');
    await get('asked.test');

    const later = await scratch.agent();
    assert.equal(await get('asked.test', later), 'hello\n');
    assert.match(JSON.stringify(scratch.grants()), /asked\.test/);
    scratch.declareFixture(netRule('allow', site.hosts()), netRule('deny', 'asked.test'));
    assert.match(await get('asked.test', later), /NETWORK_DENIED/);
    assert.deepEqual([site.connections, later.prompts], [2, []]);
  });

  test('makes one prompt for a burst of connections', async (t) => {
    const { site, agent } = await start(t);
    agent.willAnswer('once');
    const urls = site.url('asked.test', '/hold?[1-20]');
    const call = shell(agent, `curl -s --parallel --parallel-immediate '${urls}'`);

    await until('every request', () => site.requests.length === 20);
    for (const socket of site.sockets) socket.end();
    await call;
    assert.equal(agent.prompts.length, 1);
  });

  test('does not hold up an allowed one', async (t) => {
    const { site, agent } = await start(t);
    const held = agent.holdPrompt();
    await shell(agent, `curl -s ${site.url('asked.test')} >/dev/null 2>&1 &`);
    const prompt = await held;

    assert.equal((await shell(agent, `curl -s ${site.url('ok.test')}`)).stdout, 'hello\n');
    assert.equal(site.connections, 1);
    prompt.answer('deny');
  });

  test('that was approved in a tool call is not asked about again on connecting', async (t) => {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site();
    const { declaration } = new FixtureServer(scratch);
    const rules = ['tools.allow = "mcp:*"', netRule('allow', site.hosts())];
    scratch.writeUserPolicy(...rules, declaration, 'effects.shell = { net = "url" }');
    const agent = await scratch.agent();
    const url = site.url('asked.test');
    agent.willAnswer('once');

    const result = await agent.call('fixture__shell', { url, line: `curl -s ${url}` });
    assert.match(assertSucceeded(result), /hello/);
    assert.equal(agent.prompts.length, 1);
  });
});

test('an approval can name the loopback address behind a name', needsSandbox, async (t) => {
  const scratch = new NetworkScratch(t);
  const site = await scratch.site();
  scratch.declareFixture(netRule('allow', site.at('ok.test')));
  const agent = await scratch.agent();
  agent.willAnswer('deny', 'once');

  for (const expected of [/NETWORK_DENIED/, /^hello\n$/]) {
    assert.match((await shell(agent, `curl -s ${site.url('ok.test')}`)).stdout, expected);
  }
  assert.match(agent.prompts[0].message, /127\.0\.0\.1/);
  assert.equal(site.connections, 1);
});

describe("a server's connection", needsSandbox, () => {
  test('that is refused is explained in the result of its call, and of no later one', async (t) => {
    const { site, agent } = await start(t);

    for (const flags of ['', '--proxytunnel', '--proxy "$ALL_PROXY"', '--noproxy "*"']) {
      const { added } = await shell(agent, `curl -s ${flags} ${site.url('no.test')} >/dev/null`);
      assert.match(added, /NETWORK_DENIED(?=.*no\.test)(?=.*policy\.toml:3)/s, flags);
    }
    assert.equal((await shell(agent, `curl -s ${site.url('ok.test')}`)).added, '');
    assert.deepEqual([site.connections, agent.prompts], [1, []]);
  });

  test('is on record with its server, port and verdict', async (t) => {
    const { scratch, site, get } = await start(t);

    for (const [host, verdict] of [['ok.test', 'allow'], ['no.test', 'deny']]) {
      await get(host);
      const [call] = scratch.admissions(host);
      assert.deepEqual(call.arguments, { server: 'fixture', host, port: site.port });
      assert.equal(call.verdict, verdict);
      assert.ok(call.effects.some(({ kind, target }) => kind === 'net' && target.includes(host)));
    }
    scratch.output(['log', '--verify']);
  });

  test("is not opened by another server's rule", async (t) => {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site();
    const [own, other] = ['fixture', 'other'].map((name) => new FixtureServer(scratch, { name }));
    const rule = netRule('allow', site.hosts('ok.test'));
    scratch.writeUserPolicy('tools.allow = "mcp:*"', own.declaration, other.declaration, rule);
    const agent = await scratch.agent();
    const line = `curl -s ${site.url('ok.test')}`;

    assert.match((await shell(agent, line)).stdout, /NETWORK_DENIED/);
    assert.equal(site.connections, 0);
    assert.match(assertSucceeded(await agent.call('other__shell', { line })), /hello/);
  });

  test('is opened by `serve --net`', async (t) => {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site();
    scratch.writeUserPolicy('tools.allow = "mcp:*"');
    const flags = site.hosts('ok.test').flatMap((host) => ['--net', host]);
    const args = new FixtureServer(scratch).wrapped('one', ...flags);
    const agent = await scratch.agent({ args });
    const get = (name) => agent.call('shell', { line: `curl -s ${site.url(name)}` });

    assert.match(assertSucceeded(await get('ok.test')), /hello/);
    assert.match(assertSucceeded(await get('other.test')), /NETWORK_DENIED/);
  });
});

describe("a new deny closes that host's open connections and no others", needsSandbox, () => {
  for (const [where, launch] of Object.entries({
    'in a server': async (scratch, line) => shell(await scratch.agent(), line),
    'under `run`': (scratch, line) => scratch.inside(line),
  })) {
    test(where, async (t) => {
      const scratch = new NetworkScratch(t);
      const [closing, staying] = [await scratch.site(), await scratch.site()];
      const allowed = netRule('allow', closing.hosts('no.test'), staying.hosts('ok.test'));
      scratch.declareFixture(allowed);
      const urls = [closing.url('no.test', '/hold'), staying.url('ok.test', '/hold')];
      const finished = launch(scratch, `curl -sN ${urls[0]} >/dev/null & curl -sN ${urls[1]}`);
      await until('both requests', () => closing.requests[0] && staying.requests[0]);

      scratch.declareFixture(allowed, netRule('deny', 'no.test'));
      await until('the connection to close', () => closing.sockets.size === 0);
      for (const socket of staying.sockets) socket.end('5\r\nstill\r\n0\r\n\r\n');
      assert.equal((await finished).stdout, 'held\nstill');
    });
  }
});
