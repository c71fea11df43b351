// Real programs in a sandbox reach the hosts that the policy allows, and no others.
import assert from 'node:assert/strict';
import dgram from 'node:dgram';
import { once } from 'node:events';
import { describe, test } from 'node:test';

import { needsSandbox } from '../support/machine.mjs';
import { freePort, netRule, NetworkScratch } from '../support/network.mjs';
import { gitHandler, registryHandler } from '../support/sites.mjs';
import { until } from '../support/wait.mjs';

// Each line fails unless it gets the page.
const clients = {
  curl: (url) => `curl -fsS ${url}`,
  'curl through CONNECT': (url) => `curl -fsS --proxytunnel ${url}`,
  'curl through SOCKS5': (url) => `curl -fsS --proxy "$ALL_PROXY" ${url}`,
  'curl with no proxy': (url) => `curl -fsS --noproxy '*' ${url}`,
  "Node's fetch": (url) => `node -e 'fetch("${url}").then(async (reply) => {
    process.exitCode = Number(!reply.ok);
    process.stdout.write(await reply.text());
  })'`,
  "Python's urllib": (url) =>
    `python3 -c 'import urllib.request as r; print(r.urlopen("${url}").read().decode(), end="")'`,
};

// One site under two names, so that nothing but the rule tells them apart. The deny is on line 2.
async function start(t, options, scratch = new NetworkScratch(t)) {
  const site = await scratch.site(options);
  scratch.trustPolicy(netRule('allow', site.hosts('ok.test')), netRule('deny', 'no.test'));
  return { scratch, site };
}

for (const [how, tls] of [['without TLS', false], ['with TLS', true]]) {
  describe(`${how}, an allowed host and not a denied one is reached by`, needsSandbox, () => {
    for (const [client, lineFor] of Object.entries(clients)) {
      test(client, async (t) => {
        const { scratch, site } = await start(t, { tls });

        const { status, stderr } = await scratch.inside(lineFor(site.url('no.test')));
        assert.notEqual(status, 0);
        assert.equal(site.connections, 0);
        assert.match(stderr, /NETWORK_DENIED(?=.*no\.test)(?=.*toolgate\.toml:2)/s);
        assert.equal(await scratch.outputInside(lineFor(site.url('ok.test'))), 'hello\n');
        assert.equal(scratch.admissions('ok.test')[0]?.verdict, 'allow');
      });
    }

    test('git', async (t) => {
      const scratch = new NetworkScratch(t);
      const { site } = await start(t, { tls, handler: gitHandler(scratch) }, scratch);
      scratch.git(['commit', '--allow-empty', '--message=Served']);
      const clone = (name) => `git clone -q ${site.url(name)} ~/a && git -C ~/a log --format=%s`;

      assert.notEqual((await scratch.inside(clone('no.test'))).status, 0);
      assert.equal(site.connections, 0);
      assert.equal(await scratch.outputInside(clone('ok.test')), 'Served\n');
    });

    test('npm install', async (t) => {
      const scratch = new NetworkScratch(t);
      const { site } = await start(t, { tls, handler: registryHandler(scratch) }, scratch);
      scratch.write('package.json', '{}');
      const flags = '--no-audit --no-update-notifier --fetch-retries=0';
      const install = (name) => `npm install ${flags} --registry=${site.url(name)} sample`;

      assert.notEqual((await scratch.inside(install('no.test'))).status, 0);
      assert.equal(site.connections, 0);
      await scratch.outputInside(install('ok.test'));
      assert.ok(scratch.exists('node_modules/sample/server.mjs'));
    });
  });
}

describe('a host that is not allowed counts no connection', needsSandbox, () => {
  test('by raw socket', async (t) => {
    const { scratch, site } = await start(t);
    const closed = await scratch.site();
    const call = (host) => `printf 'GET / HTTP/1.0\\r\\n\\r\\n' | socat -t 20 - TCP4:${host}`;

    for (const name of ['127.0.0.1', 'no.test', 'ok.test']) {
      assert.match((await scratch.inside(call(closed.at(name)))).stderr, /socat.* E /);
    }
    assert.match(await scratch.outputInside(call(site.at('ok.test'))), /hello/);
    assert.equal(closed.connections, 0);
  });

  test('by UDP, even on a port that is allowed', async (t) => {
    const scratch = new NetworkScratch(t);
    const received = [];
    const socket = dgram.createSocket('udp4', (message) => received.push(String(message)));
    await once(socket.bind(0, '127.0.0.1'), 'listening');
    scratch.defer(() => socket.close());
    const { port } = socket.address();
    const hosts = [`127.0.0.1:${port}`, `ok.test:${port}`];
    scratch.trustPolicy(netRule('allow', hosts));
    const send = (label, host) => `printf ${label} | socat -u - UDP4-SENDTO:${host}`;

    for (const host of hosts) await scratch.outputInside(send('inside', host));
    scratch.execute(['sh', '-c', send('outside', hosts[0])]);
    await until('the control', () => received.includes('outside'));
    assert.deepEqual(received, ['outside']);
  });

  test('by a redirect from an allowed one', async (t) => {
    const scratch = new NetworkScratch(t);
    const [first, second] = [await scratch.site(), await scratch.site()];
    const allowed = netRule('allow', first.hosts('ok.test'), second.hosts('other.test'));
    scratch.trustPolicy(allowed, netRule('deny', 'no.test'));
    const via = (name) => first.url('ok.test', `/redirect?to=${second.url(name)}`);

    const { stdout } = await scratch.inside(`curl -sL ${via('no.test')}`);
    assert.match(stdout, /NETWORK_DENIED.*no\.test/s);
    assert.notEqual((await scratch.inside(clients["Node's fetch"](via('no.test')))).status, 0);
    assert.deepEqual([first.requests.length, second.connections], [2, 0]);
    assert.equal(await scratch.outputInside(`curl -fsSL ${via('other.test')}`), 'hello\n');
  });

  test("by a second request on an allowed one's proxy connection", async (t) => {
    const { scratch, site } = await start(t);
    const urls = [site.url('ok.test', '/first'), site.url('no.test', '/second')];

    const { stdout } = await scratch.inside(`curl -s ${urls.join(' ')}`);
    assert.match(stdout, /^hello\n.*NETWORK_DENIED/s);
    assert.deepEqual(site.requests.map(({ url }) => url), ['/first']);
  });

  test('by a TLS name that differs from the CONNECT host', async (t) => {
    const { scratch, site } = await start(t, { tls: true });
    scratch.copyFixture('proxy_client.py');
    const handshake = (name) =>
      scratch.outputInside(`python3 proxy_client.py handshake ${site.at('ok.test')} ${name}`);

    assert.equal(await handshake('no.test'), 'closed\n');
    assert.equal(site.connections, 0);
    assert.equal(await handshake('ok.test'), 'agreed\n');
  });

  test('when nobody can be asked about it', async (t) => {
    const { scratch, site } = await start(t);

    const { stdout, stderr } = await scratch.inside(`curl -si ${site.url('other.test')}`);
    assert.match(stdout, /^HTTP\/1\.1 403 .*NETWORK_DENIED.*other\.test/s);
    assert.match(stderr, /NETWORK_DENIED.*other\.test/s);
    assert.equal(site.connections, 0);
  });
});

describe('a name that leads to loopback', needsSandbox, () => {
  test('is refused until a rule names the address too', async (t) => {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site();
    const get = () => scratch.outputInside(`curl -s ${site.url('ok.test')}`);

    const broad = [netRule('allow', site.at('*')), 'net.default = "allow"'];
    for (const rule of [netRule('allow', site.at('ok.test')), ...broad]) {
      scratch.trustPolicy(rule);
      assert.match(await get(), /NETWORK_DENIED.*127\.0\.0\.1/s, rule);
    }
    assert.equal(site.connections, 0);
    for (const address of ['127.0.0.1', 'localhost']) {
      scratch.trustPolicy(netRule('allow', site.at('ok.test'), site.at(address)));
      assert.equal(await get(), 'hello\n', address);
    }
  });
});

test('an allowed host that is down or unknown is NETWORK_UNAVAILABLE', needsSandbox, async (t) => {
  const scratch = new NetworkScratch(t);
  const port = await freePort();
  const hosts = [`ok.test:${port}`, `unknown.test:${port}`];
  scratch.trustPolicy(netRule('allow', hosts, `127.0.0.1:${port}`));

  for (const host of hosts) {
    const { stdout, stderr } = await scratch.inside(`curl -si http://${host}/`);
    assert.match(stdout, new RegExp(`^HTTP/1.1 502 .*NETWORK_UNAVAILABLE.*${host}`, 's'));
    assert.match(stderr, /NETWORK_UNAVAILABLE/);
  }
});
