// The built-in `fetch`, and the hosts that a command may reach.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { allowScripts, assertBounded, writeScript } from '../support/host.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { netRule, NetworkScratch } from '../support/network.mjs';
import { compressionBomb, packers } from '../support/sites.mjs';

// ok.test is allowed, the policy's second line denies no.test, and other names ask.
async function start(t, options) {
  const scratch = new NetworkScratch(t);
  const site = await scratch.site(options);
  const rules = [netRule('allow', site.hosts('ok.test')), netRule('deny', 'no.test')];
  scratch.trustPolicy(...rules, 'builtins = true', allowScripts);
  const agent = await scratch.agent();
  const fetch = (path, name = 'ok.test') => agent.call('fetch', { url: site.url(name, path) });
  const hostsSeen = () => site.requests.map(({ headers }) => headers.host.split(':')[0]);
  return { scratch, site, agent, fetch, hostsSeen };
}

const reply = (status, type, body) => (_, response) =>
  response.writeHead(status, { 'content-type': type }).end(body);

const packed = (coding, body) => (_, response) =>
  response.writeHead(200, { 'content-type': 'text/plain', 'content-encoding': coding }).end(body);

describe('fetch', needsSandbox, () => {
  for (const [scheme, tls] of [['HTTP', false], ['HTTPS', true]]) {
    test(`over ${scheme} follows the rules, with one prompt for a new host`, async (t) => {
      const { site, agent, fetch, hostsSeen } = await start(t, { tls });
      agent.willAnswer('deny', 'once');

      assertFailed(await fetch('/', 'no.test'), 'toolgate.toml:2');
      assertFailed(await fetch('/', 'asked.test'));
      assert.equal(site.connections, 0);
      assert.match(assertSucceeded(await fetch('/', 'asked.test')), /hello/);
      assert.match(assertSucceeded(await fetch('/')), /hello/);
      assert.deepEqual([hostsSeen(), agent.prompts.length], [['asked.test', 'ok.test'], 2]);
    });
  }

  for (const [what, page, expected] of [
    ['a charset in a meta tag', '<meta charset="ISO-8859-1"><p>caf\xe9 \x80', /café €/],
    ['bytes that are not UTF-8', '<p>caf\xe9 open', /caf\uFFFD open/],
    ['markup that stops the parser', 'text<table><svg><select><title><select><td>', /text/],
  ]) {
    test(`reads a page with ${what}`, async (t) => {
      const handler = reply(200, 'text/html', Buffer.from(page, 'latin1'));
      const { fetch } = await start(t, { handler });
      assert.match(assertSucceeded(await fetch('/')), expected);
    });
  }

  for (const [coding, pack] of Object.entries(packers)) {
    test(`asks for ${coding}, and unpacks it`, async (t) => {
      const { site, fetch } = await start(t, { handler: packed(coding, pack('café')) });
      assert.equal(assertSucceeded(await fetch('/')), 'café');
      assert.ok(site.requests[0].headers['accept-encoding'].includes(coding));
    });
  }

  test('cuts a compression bomb at the limit', async (t) => {
    const { fetch } = await start(t, { handler: packed('zstd, gzip', compressionBomb()) });
    assert.match(textOf(await fetch('/')), /cut at the limit of 5 MiB/);
  });

  test('fails on what it cannot unpack', async (t) => {
    const { fetch } = await start(t, { handler: packed('gzip', 'this was never packed') });
    assertFailed(await fetch('/'), /cannot be unpacked/);
  });

  test('takes a page as it is if its coding is none', async (t) => {
    const { fetch } = await start(t, { handler: packed('UTF-8', 'plain') });
    assert.equal(assertSucceeded(await fetch('/')), 'plain');
  });

  test('speaks HTTP/2', async (t) => {
    const { site, fetch } = await start(t, { tls: true, http2: true });
    assert.match(assertSucceeded(await fetch('/redirect?to=/page')), /hello/);
    assert.deepEqual(site.requests.map(({ httpVersion }) => httpVersion), ['2.0', '2.0']);
  });

  test('reads past an early hint, and refuses a head without end', async (t) => {
    function handler({ url, socket }) {
      const hint = 'HTTP/1.1 103 Early Hints\r\nContent-Type: image/png\r\n\r\n';
      const filler = 'X-Filler: x\r\n'.repeat(url === '/long' ? 6000 : 1);
      socket.end(`${hint}HTTP/1.1 200 OK\r\n${filler}Content-Length: 2\r\n\r\nok`);
    }
    const { fetch } = await start(t, { handler });
    assert.equal(assertSucceeded(await fetch('/')), 'ok');
    assertFailed(await fetch('/long'), /limit of 64 KiB/);
  });

  test('refuses a certificate that it cannot trust', async (t) => {
    const { scratch, site } = await start(t, { tls: true });
    delete scratch.env.SSL_CERT_FILE;
    delete scratch.env.CURL_CA_BUNDLE;
    const agent = await scratch.agent();

    assertFailed(await agent.call('fetch', { url: site.url('ok.test') }), /certificate/i);
    assert.deepEqual([site.connections, site.requests], [1, []]);
  });

  test('judges and records each redirect as a call', async (t) => {
    const { scratch, site, agent, fetch, hostsSeen } = await start(t);
    const redirect = (to) => fetch(`/redirect?to=${encodeURIComponent(to)}`);
    scratch.write('local.txt', 'from the disk');
    agent.willAnswer('deny', 'once');

    assertFailed(await redirect(site.url('no.test')), 'no.test', 'toolgate.toml:2');
    assertFailed(await redirect(site.url('asked.test')), 'asked.test');
    const local = assertFailed(await redirect(`file://${scratch.path('local.txt')}`));
    assert.doesNotMatch(local, /from the disk/);
    assert.deepEqual([site.connections, hostsSeen()], [3, Array(3).fill('ok.test')]);
    for (const to of [site.url('asked.test'), '../page']) {
      assert.match(assertSucceeded(await redirect(to)), /hello/);
    }
    assert.equal(site.requests.at(-1).url, '/page');
    const denied = scratch.log().find((call) => call.arguments.url === site.url('no.test'));
    assert.deepEqual([denied.identity, denied.verdict], ['builtin::fetch', 'deny']);
  });

  test('gives up after 10 redirects', async (t) => {
    const handler = ({ url }, response) => response.writeHead(301, { location: `${url}x` }).end();
    const { site, fetch } = await start(t, { handler });

    assertFailed(await fetch('/'), /redirects/);
    assert.equal(site.requests.length, 11);
  });

  const page = `<html><head><style>p { color: red }</style><script>hidden()</script></head>
    <body><h1>Title</h1><p>Fish &amp; chips, <a href="/menu">menu</a></body></html>`;
  for (const [what, handler, isError, expected, absent = /\0/] of [
    ['HTML as text', reply(200, 'text/html', page), false, /Title\n.*Fish & c/s, /<\w|hidden|red/],
    ['JSON as it is', reply(200, 'application/json', '{"a": "<b>"}'), false, /\{"a": "<b>"\}/],
    ['an error with its status', reply(404, 'text/plain', 'gone'), true, /404.*gone/s],
    ['binary data by name', reply(200, 'application/zip', 'PK\0\0'), undefined, /application\/zip/],
  ]) {
    test(`returns ${what}`, async (t) => {
      const result = await (await start(t, { handler })).fetch('/');

      if (isError !== undefined) assert.equal(result.isError ?? false, isError, textOf(result));
      assert.match(textOf(result), expected);
      assert.doesNotMatch(textOf(result), absent);
    });
  }

  test('stops reading a reply without end', async (t) => {
    function handler(_, response) {
      const more = () => response.write('endless\n'.repeat(10_000));
      response.setHeader('content-type', 'text/plain').on('drain', more);
      more();
    }
    const { scratch, fetch } = await start(t, { handler });
    const text = textOf(await fetch('/'));

    assertBounded(scratch, text);
    assert.match(text, /5 MiB/);
  });
});

describe('a command', needsSandbox, () => {
  test('reaches an allowed host, and is told the rule that closes another', async (t) => {
    const { scratch, site, agent, hostsSeen } = await start(t);
    const get = (name) =>
      agent.call('bash', { command: writeScript(scratch, `curl -fs ${site.url(name)}`) });

    assertFailed(await get('no.test'), /NETWORK_DENIED(?=.*no\.test)(?=.*toolgate\.toml:2)/s);
    assert.equal(assertSucceeded(await get('ok.test')), 'hello\n');
    assert.deepEqual([hostsSeen(), agent.prompts], [['ok.test'], []]);
  });

  test('has a host in `needs` judged, and opened for that call only', async (t) => {
    const { scratch, site, agent, hostsSeen } = await start(t);
    const command = writeScript(scratch, `curl -fs ${site.url('asked.test')}`);
    const needing = (name) => agent.call('bash', { command, needs: { net: [site.at(name)] } });
    agent.willAnswer('once');

    assertFailed(await needing('no.test'), 'toolgate.toml:2');
    assert.equal(assertSucceeded(await needing('asked.test')), 'hello\n');
    assert.equal(agent.prompts.length, 1);
    assertFailed(await agent.call('bash', { command }), 'NETWORK_DENIED');
    assert.deepEqual(hostsSeen(), ['asked.test']);
  });
});
