// With no network of its own, a sandbox reaches its own servers and the broker, and nothing else.
import assert from 'node:assert/strict';
import dgram from 'node:dgram';
import { once } from 'node:events';
import { describe, test } from 'node:test';

import { assertSucceeded } from '../support/agent.mjs';
import { noLandlock, noSandbox, users } from '../support/machine.mjs';
import { freePort, netRule, NetworkScratch, shell } from '../support/network.mjs';
import { guardedProject, inside, landlockFlags, outputOf } from '../support/sandbox.mjs';
import { fixture } from '../support/supervised.mjs';
import { until } from '../support/wait.mjs';

const skip = noSandbox || noLandlock(4);
const options = { flags: landlockFlags };
const python = (text) => `python3 -c '${text}'`;

// As Docker's default profile does.
const withoutBorrowing = ['python3', fixture('without_borrowing.py')];

describe('on the landlock tier', { skip }, () => {
  const clients = {
    'by the proxy': (url) => `curl -fsS ${url}`,
    'by the resolver': (url) => `curl -fsS --noproxy '*' ${url}`,
    "by Node's fetch": (url) =>
      `node -e "fetch('${url}').then((r) => r.text()).then((t) => process.stdout.write(t))"`,
    'by a socket that blocks': (url) =>
      python(`import urllib.request as u
print(u.build_opener(u.ProxyHandler({})).open("${url}").read().decode(), end="")`),
  };
  for (const [way, client] of Object.entries(clients)) {
    test(`only an allowed host is reached ${way}`, async (t) => {
      const scratch = new NetworkScratch(t);
      const site = await scratch.site();
      scratch.writeUserPolicy(netRule('allow', site.hosts('ok.test')), netRule('deny', 'no.test'));
      const tried = { ...options, under: withoutBorrowing };

      const refused = await scratch.inside(client(site.url('no.test')), tried);
      assert.deepEqual([refused.status > 0, site.connections], [true, 0]);
      assert.match(refused.stderr, /NETWORK_DENIED/);
      assert.equal(await scratch.outputInside(client(site.url('ok.test')), tried), 'hello\n');
    });
  }

  test("rules on requests hold over TLS, and on a port of the host's", async (t) => {
    const scratch = new NetworkScratch(t);
    const [secure, local] = [await scratch.site({ tls: true }), await scratch.site()];
    const hosts = [`GET ${secure.at('ok.test')}`, `GET ${local.at('localhost')}`];
    scratch.writeUserPolicy(netRule('allow', hosts, secure.at('127.0.0.1')));

    for (const url of [secure.url('ok.test'), local.url('localhost')])
      await scratch.inside(`curl -sS ${url}; curl -sS -d x ${url}`, options);
    for (const { requests } of [secure, local])
      assert.deepEqual([requests[0].method, requests.length], ['GET', 1]);
  });

  test("a port of the host's asks first", async (t) => {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site();
    scratch.writeUserPolicy('builtins = true', 'exec.default = "allow"');
    scratch.write('get.sh', `curl -fsS ${site.url('localhost')}`);
    const agent = await scratch.agent({ args: landlockFlags });
    agent.willAnswer('deny', 'session');

    assert.ok((await agent.call('bash', { command: 'sh get.sh' })).isError);
    assert.equal(site.connections, 0);
    assert.match(assertSucceeded(await agent.call('bash', { command: 'sh get.sh' })), /^hello/);
  });

  const tricks = {
    'a listener of its own on that port': (port) =>
      `own = socket.create_server(("127.0.0.2", ${port}))
socket.create_connection(("127.0.0.1", ${port}))`,
    'fast open': (port) =>
      `socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", ${port}))`,
    'the address "any"': (port) => `socket.create_connection(("0.0.0.0", ${port}))`,
    'IPv4 inside IPv6': (port) => `socket.create_connection(("::ffff:127.0.0.1", ${port}))`,
  };
  for (const [trick, text] of Object.entries(tricks)) {
    test(`a port of the host's is not reached by ${trick}`, async (t) => {
      const scratch = new NetworkScratch(t);
      const site = await scratch.site();
      const line = python(`import socket\n${text(site.port)}`);

      assert.notEqual((await scratch.inside(line, options)).status, 0);
      assert.equal(site.connections, 0);
      outputOf(scratch.execute(['sh', '-c', line]));
      await until('the control', () => site.connections === 1);
    });
  }

  test("it cannot share the port of a host's server", async (t) => {
    const scratch = new NetworkScratch(t);
    const listen = `import socket
server = socket.create_server(("127.0.0.1", ${await freePort()}), reuse_port=True)`;
    assert.equal((await scratch.inside(python(listen), options)).status, 0);

    const beside = (second) =>
      scratch.execute([
        ...[
          'python3',
          '-c',
          `${listen}\nimport subprocess, sys; exit(subprocess.call(sys.argv[1:]))`,
        ],
        ...[...second, 'python3', '-c', listen],
      ]);
    assert.equal(beside([]).status, 0);
    assert.match(beside([scratch.binary, 'run', ...landlockFlags, '--']).stderr, /already in use/);
  });

  const habits = {
    'a bind before the connect': 'socket.create_connection(at, source_address=("127.0.0.1", 0))',
    'a second connect that finishes the first': `client = socket.socket()
client.setblocking(False)
client.connect_ex(at)
assert client.connect_ex(at) in (0, errno.EISCONN)`,
    'another address of loopback': 'socket.create_connection(("127.0.0.2", at[1]))',
    'thousands of other sockets': `for _ in range(4200): socket.create_server(("", 0)).close()
for _ in range(2000): socket.socket().close()
socket.create_connection(at)
open("made", "w")`,
  };
  for (const [habit, text] of Object.entries(habits)) {
    test(`its own server is reached with ${habit}`, async (t) => {
      const scratch = new NetworkScratch(t);
      const line = python(`import errno, socket
server = socket.create_server(("", 0))
at = ("127.0.0.1", server.getsockname()[1])
${text}
print(server.accept()[1][0])`);

      for (const container of [[], withoutBorrowing]) {
        const under = ['prlimit', '--nofile=1024', ...container];
        assert.match(await scratch.outputInside(line, { ...options, under }), /^127\./);
      }
    });
  }

  test('no datagram leaves', async (t) => {
    const scratch = new NetworkScratch(t);
    const socket = dgram.createSocket('udp4').bind(0, '127.0.0.1');
    t.after(() => socket.close());
    await once(socket, 'listening');
    const send = (text) =>
      python(`import socket
socket.socket(type=socket.SOCK_DGRAM).sendto(b"${text}", ("127.0.0.1", ${socket.address().port}))`);
    const first = once(socket, 'message');

    await scratch.inside(send('inside'), options);
    scratch.execute(['sh', '-c', send('outside')]);
    assert.equal(String((await first)[0]), 'outside');
  });

  test("a server's connections are judged too, and the built-in fetch works", async (t) => {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site();
    const allowed = netRule('allow', site.hosts('ok.test'));
    scratch.declareFixture('builtins = true', allowed, netRule('deny', 'no.test'));
    const agent = await scratch.agent({ args: landlockFlags });

    assert.match((await shell(agent, `curl -fsS ${site.url('no.test')}`)).added, /NETWORK_DENIED/);
    assert.equal(site.connections, 0);
    assert.equal((await shell(agent, `curl -fsS ${site.url('ok.test')}`)).stdout, 'hello\n');
    assert.match(assertSucceeded(await agent.call('fetch', { url: site.url('ok.test') })), /hello/);
  });

  for (const user of users) {
    test(
      `its own server is on loopback for good, as ${user.name}`,
      { skip: user.skip },
      async (t) => {
        const scratch = guardedProject(t, { user });
        const line = python(`import socket, threading
server = socket.create_server(("", ${await freePort()}), backlog=1)
print(server.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16))
try: server.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"")
except PermissionError: print("for good")
threading.Timer(0.2, lambda: [server.accept() for _ in range(3)]).start()
print(len([socket.create_connection(server.getsockname()) for _ in range(3)]))`);

        assert.equal(outputOf(inside(scratch, line, options)), "b'lo\\x00'\nfor good\n3\n");
      },
    );
  }
});
