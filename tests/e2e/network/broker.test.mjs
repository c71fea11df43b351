// The broker itself: bad requests, crowds, the user's own proxy, and ports in both directions.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { needsSandbox, unprivilegedUser } from '../support/machine.mjs';
import { freePort, netRule, NetworkScratch } from '../support/network.mjs';
import { outputOf } from '../support/sandbox.mjs';
import { Scratch } from '../support/scratch.mjs';
import { startUpstreamProxy } from '../support/sites.mjs';
import { until } from '../support/wait.mjs';

async function start(t, options) {
  const scratch = new NetworkScratch(t);
  const site = await scratch.site(options);
  scratch.copyFixture('proxy_client.py');
  scratch.trustPolicy(netRule('allow', site.hosts('ok.test')));
  return { scratch, site };
}

// Side by side, since one of them waits out the broker's time limit.
describe('the proxy refuses, and goes on serving', { ...needsSandbox, concurrency: 2 }, () => {
  const head = (host) => `GET http://${host}/ HTTP/1.1\r\nHost: ${host}\r\n`;
  const connect = (target) => `CONNECT ${target} HTTP/1.1\r\n\r\n`;

  for (const [title, status, requestFor, thenForever = ''] of [
    ['a head that stops halfway', 408, head],
    ['text that is not HTTP', 400, () => 'good morning\r\n\r\n'],
    ['a request that names no host', 400, () => 'GET / HTTP/1.1\r\n\r\n'],
    ['a header with no colon', 400, (host) => `${head(host)}broken\r\n\r\n`],
    ['a port out of range', 400, () => connect('ok.test:99999')],
    ['a host with a NUL in it', 400, (host) => connect(`no.test\0${host}`)],
    ['an oversized head', 431, (host) => `${head(host)}Big: ${'x'.repeat(70_000)}\r\n\r\n`],
    ['an endless header', 431, (host) => `${head(host)}Big: `, 'x'],
    ['an endless request line', 431, (host) => `GET http://${host}/`, 'x'],
  ]) {
    test(title, async (t) => {
      const { scratch, site } = await start(t);
      scratch.write('request', requestFor(site.at('ok.test')));

      const output = await scratch.outputInside(
        `python3 proxy_client.py send request ${thenForever} && curl -fsS ${site.url('ok.test')}`,
      );
      assert.match(output, new RegExp(`^HTTP/1.1 ${status} .*hello\n$`, 's'));
      assert.equal(site.connections, 1);
    });
  }

  test('a SOCKS5 command other than CONNECT', async (t) => {
    const { scratch, site } = await start(t);
    const [greeting, udpAssociate] = [[5, 1, 0], [5, 3, 0, 1, 127, 0, 0, 1]];
    const port = [site.port >> 8, site.port & 255];
    scratch.write('request', Buffer.from([...greeting, ...udpAssociate, ...port]));

    const reply = Buffer.from(await scratch.outputInside('python3 proxy_client.py send request'));
    const commandNotSupported = 7;
    assert.deepEqual([...reply.subarray(0, 4)], [5, 0, 5, commandNotSupported]);
    assert.equal(site.connections, 0);
  });
});

describe('the broker carries', needsSandbox, () => {
  test('1,000 open connections, under the usual limit of 1,024 files', async (t) => {
    const { scratch, site } = await start(t);
    const line = `python3 proxy_client.py crowd ${site.at('ok.test')} 1000`;
    const under = ['prlimit', '--nofile=1024:'];

    assert.equal(await scratch.outputInside(line, { under }), '1000\n');
    assert.equal(site.connections, 1000);
  });

  test('a large body both ways, unchanged', async (t) => {
    const { scratch, site } = await start(t);
    const body = randomBytes(2 ** 21).toString('hex');
    scratch.write('body', body);

    for (const flags of ['', '-H "Transfer-Encoding: chunked"', '--proxytunnel', '--noproxy "*"']) {
      const line = `curl -fsS ${flags} --data-binary @body ${site.url('ok.test', '/echo')}`;
      assert.ok((await scratch.outputInside(line)) === body, line);
    }
  });
});

describe("the user's own proxy", needsSandbox, () => {
  const password = 'decoy-41c7';

  // Only the proxy knows where far.test is.
  async function startBehindProxy(t, options) {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site(options);
    const proxy = await startUpstreamProxy(scratch, site);
    const allowed = netRule('allow', site.hosts('far.test', 'ok.test'));
    scratch.trustPolicy(allowed, netRule('deny', 'no.test'));
    scratch.env[`${site.scheme.toUpperCase()}_PROXY`] =
      `http://ada:${password}@${proxy.at('127.0.0.1')}`;
    return { scratch, site, proxy };
  }

  for (const [scheme, tls] of [['HTTP', false], ['HTTPS', true]]) {
    test(`carries allowed ${scheme}, with a password that the sandbox never sees`, async (t) => {
      const { scratch, site, proxy } = await startBehindProxy(t, { tls });

      assert.notEqual((await scratch.inside(`curl -fs ${site.url('no.test')}`)).status, 0);
      assert.equal(proxy.connections, 0);
      assert.equal(await scratch.outputInside(`curl -fsS ${site.url('far.test')}`), 'hello\n');
      const [{ url, headers }] = proxy.requests;
      assert.ok(url.includes(site.at('far.test')), url);
      assert.equal(headers['proxy-authorization'], `Basic ${btoa(`ada:${password}`)}`);
      assert.doesNotMatch(await scratch.outputInside('env'), new RegExp(password));
    });
  }

  test('is passed by for NO_PROXY and for loopback', async (t) => {
    const { scratch, site, proxy } = await startBehindProxy(t);
    scratch.env.NO_PROXY = 'other.test,ok.test';

    const line = `curl -fsS ${site.url('ok.test')} ${site.url('127.0.0.1')}`;
    assert.equal(await scratch.outputInside(line), 'hello\nhello\n');
    assert.equal(proxy.connections, 0);
  });
});

describe('localhost', needsSandbox, () => {
  // Debian keeps the server's programs off the PATH.
  const versions = '/usr/lib/postgresql';
  const programs = (fs.existsSync(versions) ? fs.readdirSync(versions) : [])
    .map((version) => `${versions}/${version}/bin`)
    .find((folder) => fs.existsSync(`${folder}/initdb`));
  const noPostgres = !programs && `there is no PostgreSQL server in ${versions}`;

  // Resolves to the port of a new cluster. PostgreSQL does not run as root.
  async function startPostgres(t) {
    const owner = new Scratch(t, unprivilegedUser.ids);
    const port = await freePort();
    const options = ['--auth=trust', '--username=ada', '--no-sync', '--no-locale'];
    outputOf(owner.execute([`${programs}/initdb`, ...options, 'data']));
    const args = ['-D', 'data', '-h', '127.0.0.1', '-p', String(port), '-k', '', '-F'];
    const server = spawn(`${programs}/postgres`, args, owner.spawnOptions());
    const exit = once(server, 'exit');
    owner.defer(() => {
      server.kill('SIGQUIT');
      return exit;
    });
    let log = '';
    server.stderr.on('data', (chunk) => (log += chunk));
    await until('PostgreSQL', () => log.includes('ready to accept connections'));
    return port;
  }

  test('leads psql to PostgreSQL on an allowed port only', { skip: noPostgres }, async (t) => {
    const scratch = new NetworkScratch(t);
    const [port, other] = [await startPostgres(t), await scratch.site()];
    const query = (at) =>
      scratch.inside(`psql -h 127.0.0.1 -p ${at} -Atc 'select 6*7' postgres ada`);

    for (const name of ['127.0.0.1', 'localhost']) {
      scratch.trustPolicy(netRule('allow', `${name}:${port}`));
      assert.equal(outputOf(await query(port)), '42\n');
    }
    assert.match((await query(other.port)).stderr, /Connection refused/);
    assert.equal(other.connections, 0);
    scratch.trustPolicy(netRule('allow', other.at('127.0.0.1')));
    assert.match((await query(port)).stderr, /Connection refused/);
  });

  test('forwards a protocol in which the server speaks first', async (t) => {
    const { scratch, site } = await start(t);
    site.server.on('connection', (socket) => socket.end('welcome\n'));
    const line = `socat -u TCP4:${site.at('localhost')} -`;

    assert.equal(await scratch.outputInside(line), 'welcome\n');
  });

  test('answers from outside on a published port, and on no other', async (t) => {
    const scratch = new NetworkScratch(t);
    const [published, unpublished] = [await freePort(), await freePort()];
    scratch.trustPolicy(`sandbox.publish = [${published}]`);
    const program = `for (const port of [${unpublished}, ${published}]) {
      require('http').createServer((_, reply) => reply.end('inside')).listen(port, '127.0.0.1');
    }`;
    const gate = scratch.start(['run', '--', 'node', '-e', program], { under: scratch.under });
    // Not Node's fetch, whose first call can wait for ever on a connection that closes at once.
    const get = (port) => {
      const curl = ['curl', '-fsm5', `http://127.0.0.1:${port}/`];
      const { status, stdout } = scratch.execute(curl);
      return status === 0 ? stdout : undefined;
    };

    assert.equal(await until('the published port', () => get(published)), 'inside');
    assert.equal(get(unpublished), undefined);
    gate.kill();
    await until('the port to close', () => get(published) === undefined);
  });
});
