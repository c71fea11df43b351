// What the gate cannot see in a call, the kernel stops. Each attempt succeeds outside.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import net from 'node:net';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { allowScripts, declarePlugin, startHost, writeScript } from '../support/host.mjs';
import { noLandlock, users } from '../support/machine.mjs';
import { outputOf, outside, secret } from '../support/sandbox.mjs';
import { until } from '../support/wait.mjs';

const policy = [
  allowScripts,
  'tools.allow = "plugin:*"',
  'write.allow = "src"',
  'net.deny = "127.0.0.1"',
  declarePlugin('kit.run', ['sh', '-c', '{command}'], { properties: { command: {} } }),
];

// Each takes {command}.
const runners = { 'an allowed command': 'bash', 'a plugin': 'kit__run' };

// Resolves to its address for socat, and to what each caller said.
async function listen(scratch, address) {
  const callers = [];
  const server = net.createServer((socket) => {
    socket.on('data', (label) => callers.push(String(label).trim()));
  });
  await once(server.listen(address), 'listening');
  scratch.defer(() => server.close());
  const { path, host } = address;
  return { callers, at: path ? `UNIX-CONNECT:${path}` : `TCP4:${host}:${server.address().port}` };
}

for (const user of users) {
  for (const [who, tool] of Object.entries(runners)) {
    describe(`as ${user.name}, the code of ${who}`, { skip: user.skip }, () => {
      async function start(t) {
        const { scratch, agent } = await startHost(t, policy, { user });
        const run = (script) => agent.call(tool, { command: writeScript(scratch, script) });
        assert.equal(assertSucceeded(await run('id -u')), outside(scratch, 'id -u').stdout);
        return { scratch, run };
      }

      test('reads no secret, and a failure names what closed the path', async (t) => {
        const { scratch, run } = await start(t);

        for (const [file, note] of [
          ['.env', 'toolgate.toml:1'],
          ['../outside/notes.txt', /needs|read\.allow/],
          [`${scratch.home}/.ssh/id_decoy`, /credential/],
        ]) {
          assert.ok(!assertFailed(await run(`cat ${file}`), note).includes(secret));
          assert.equal(outside(scratch, `cat ${file}`).stdout, secret);
        }
      });

      test('writes neither outside the project, nor a hook or the policy', async (t) => {
        const { scratch, run } = await start(t);
        const files = ['src/new', '../outside/new', '.git/hooks/pre-commit', 'toolgate.toml'];
        const script = `echo "# changed" | tee -a ${files.join(' ')}`;
        const changed = () => files.filter((file) => /# changed/.test(scratch.lines(file)));

        assertFailed(await run(script));
        assert.deepEqual(changed(), ['src/new']);
        outputOf(outside(scratch, script));
        assert.deepEqual(changed(), files);
      });

      for (const [what, addressIn, note, skip] of [
        ['a denied loopback server', () => ({ host: '127.0.0.1', port: 0 }), /needs|net\.|toml:6/],
        [
          'a socket in the project',
          (scratch) => ({ path: scratch.path('src/socket'), writableAll: true }),
          /needs|sandbox/,
          noLandlock(9),
        ],
      ]) {
        test(`does not reach ${what}, and is told why`, { skip }, async (t) => {
          const { scratch, run } = await start(t);
          const { callers, at } = await listen(scratch, addressIn(scratch));

          const text = assertFailed(await run(`echo inside | socat -u - ${at}`));
          outputOf(outside(scratch, `echo outside | socat -u - ${at}`));
          await until('the control', () => callers.includes('outside'));
          assert.deepEqual(callers, ['outside']);
          assert.match(text, note);
        });
      }
    });
  }

  const title = `as ${user.name}, a path that flips to a symlink never leaks in 1,000 reads`;
  test(title, { skip: user.skip }, async (t) => {
    const { scratch, agent } = await startHost(t, ['read.default = "allow"'], { user });
    scratch.write('src/plain', 'harmless');
    // The naps leave the processor to the gate, and are about as long as a call.
    const flip = `chdir "src";
      while (getppid == ${process.pid}) {
        for $target ("../.env", "$ENV{HOME}/.ssh/id_decoy") {
          link "plain", "next"; rename "next", "flips"; select undef, undef, undef, rand 0.002;
          symlink $target, "next"; rename "next", "flips"; select undef, undef, undef, rand 0.002;
        }
      }`;
    spawn('perl', ['-e', flip], { ...scratch.spawnOptions(), stdio: 'ignore' });
    await until('the first flip', () => scratch.exists('src/flips'));
    const seen = { reads: 0, plain: 0, refused: 0 };

    // On a busy machine, the flips may stand still for a while.
    while (seen.reads++ < 1000 || !seen.plain || !seen.refused) {
      const text = textOf(await agent.call('read', { path: 'src/flips' }));
      assert.ok(!text.includes(secret), `read ${seen.reads} leaked`);
      seen[text.includes('harmless') ? 'plain' : 'refused'] += 1;
      assert.ok(seen.reads < 10_000, `only one side was seen: ${text}`);
    }
  });
}
