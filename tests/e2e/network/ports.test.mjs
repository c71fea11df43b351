// Where a sandbox's loopback meets the host's, and its commands' sockets each other.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { needsSandbox, noLandlock, users } from '../support/machine.mjs';
import { freePort } from '../support/network.mjs';
import { Site } from '../support/sites.mjs';
import { startSupervised } from '../support/supervised.mjs';
import { until } from '../support/wait.mjs';

// Resolves once `node` listens at `place`, which is what its `listen` takes.
async function serve({ scratch, bash }, place) {
  const program = `require("http").createServer((_, reply) => reply.end("inside"))
    .listen(${JSON.stringify(place)}, () => console.log("ready"))`;
  const result = await bash(`node -e '${program}'`, { background: true });
  const { log } = result.structuredContent;
  await until('the server', () => scratch.read(log).includes('ready\n'));
  return log;
}

function fromHost(scratch, port) {
  const { status, stdout } = scratch.execute(['curl', '-fsm5', `http://localhost:${port}/`]);
  return status === 0 ? stdout : undefined;
}

async function isFree(port) {
  const server = net.createServer().listen(port, '127.0.0.1');
  const close = () => new Promise((resolve) => server.close(() => resolve(true)));
  return once(server, 'listening').then(close, () => false);
}

describe('a port that a command listens on', needsSandbox, () => {
  for (const user of users) {
    test(`is the host's too while it listens, for ${user.name}`, { skip: user.skip }, async (t) => {
      const started = await startSupervised(t, [], { user });
      const { scratch, agent, bash } = started;

      for (const host of ['127.0.0.1', '0.0.0.0', undefined]) {
        const port = await freePort();
        const log = await serve(started, { port, host });
        assert.equal(fromHost(scratch, port), 'inside');
        assert.match(assertSucceeded(await bash(`curl -s localhost:${port}`)), /inside/);
        await until('the note', () => scratch.read(log).includes(`localhost:${port}`));
        assertSucceeded(await bash('true', { replaces: log }));
        await until('the port to be free', () => isFree(port));
      }
      assert.deepEqual(agent.prompts, []);
    });
  }

  test("stays the sandbox's own if the host has it", async (t) => {
    const started = await startSupervised(t);
    const { scratch, agent, bash } = started;
    const site = await Site.start(scratch);

    const log = await serve(started, { port: site.port, host: '127.0.0.1' });
    await until('the note', () => scratch.read(log).includes('only the sandbox'));
    assert.match(assertSucceeded(await bash(`curl -s localhost:${site.port}`)), /inside/);
    assert.deepEqual([site.connections, agent.prompts], [0, []]);
  });

  for (const setting of ['false', '[]']) {
    test(`is not published under sandbox.publish = ${setting}`, async (t) => {
      const started = await startSupervised(t, [`sandbox.publish = ${setting}`]);
      const port = await freePort();

      await serve(started, { port });
      assert.ok(await isFree(port));
      assert.match(assertSucceeded(await started.bash(`curl -s localhost:${port}`)), /inside/);
    });
  }
});

describe("a port of the host's", needsSandbox, () => {
  test('asks once for all the tries of a command, and opens if that is allowed', async (t) => {
    const { scratch, agent, script } = await startSupervised(t);
    const site = await Site.start(scratch);
    const get = `curl -sS localhost:${site.port}`;

    assertFailed(await script(`${get} || ${get}`), 'NETWORK_DENIED', `localhost:${site.port}`);
    assert.deepEqual([site.connections, agent.prompts.length], [0, 1]);
    agent.willAnswer('once');
    assert.match(assertSucceeded(await script(get)), /hello/);
    assert.deepEqual([site.connections, agent.prompts.length], [1, 2]);
  });

  test('names the rule that denies it', async (t) => {
    const { scratch, agent, script } = await startSupervised(t, ['net.deny = "localhost"']);
    const site = await Site.start(scratch);

    assertFailed(await script(`curl -sS 127.0.0.1:${site.port}`), 'toolgate.toml:5');
    assert.deepEqual([site.connections, agent.prompts], [0, []]);
  });

  test('does not ask where nothing listens, nor for a datagram', async (t) => {
    const { scratch, agent, script } = await startSupervised(t);
    const site = await Site.start(scratch);

    assertFailed(await script(`curl -sS localhost:${await freePort()}`), 'onnect');
    assertSucceeded(await script(`bash -c 'echo >/dev/udp/127.0.0.1/${site.port}'`));
    assert.deepEqual(agent.prompts, []);
  });

  test("stops asking once the command's own server listens there", async (t) => {
    const started = await startSupervised(t);
    const { scratch, agent, script } = started;
    const site = await Site.start(scratch);
    const held = agent.holdPrompt();

    const result = script(`curl -sS 127.0.0.1:${site.port} --retry 5 --retry-connrefused`);
    await held;
    await serve(started, { port: site.port });
    assert.match(assertSucceeded(await result), /inside/);
    assert.equal(site.connections, 0);
  });
});

describe('a Unix socket', needsSandbox, () => {
  for (const user of users) {
    test(`of one command is open to another, for ${user.name}`, { skip: user.skip }, async (t) => {
      const started = await startSupervised(t, [], { user });
      const get = (option) => `curl -sS --retry 20 --retry-all-errors ${option} http://localhost`;

      // The client is there first.
      const early = started.script(get('--unix-socket /tmp/early.sock'));
      await serve(started, { path: '/tmp/early.sock' });
      assert.match(assertSucceeded(await early), /inside/);
      await serve(started, { path: 'app.sock' });
      assert.match(assertSucceeded(await started.script(get('--unix-socket app.sock'))), /inside/);
      const abstract = `socat ABSTRACT-LISTEN:app EXEC:'echo abstract'`;
      await started.bash(abstract, { background: true });
      const heard = await started.script('socat -u ABSTRACT-CONNECT:app,retry=20 -');
      assert.match(assertSucceeded(heard), /abstract/);
    });
  }

  test("of the host's stays closed, even under such a name", { skip: noLandlock(9) }, async (t) => {
    const started = await startSupervised(t);
    const { scratch, script } = started;
    const get = 'curl -sS --unix-socket app.sock http://localhost';
    await serve(started, { path: 'app.sock' });
    assertSucceeded(await script(get));
    scratch.remove('app.sock');
    let connections = 0;
    const server = net.createServer((socket) => socket.destroy(void (connections += 1)));
    await once(server.listen(scratch.path('app.sock')), 'listening');
    scratch.defer(() => server.close());

    assertFailed(await script(get));
    assert.equal(connections, 0);
    await once(net.connect(scratch.path('app.sock')), 'close');
    assert.equal(connections, 1);
  });
});
