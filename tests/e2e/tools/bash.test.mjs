// The built-in `bash`: its results, its limits, and what lasts from one call to the next.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, choicesOf, textOf } from '../support/agent.mjs';
import { allowScripts, assertBounded, startHost, writeScript } from '../support/host.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { freePort } from '../support/network.mjs';
import { commandsOf } from '../support/processes.mjs';
import { secret } from '../support/sandbox.mjs';
import { until } from '../support/wait.mjs';

async function start(t, ...policy) {
  const { scratch, agent } = await startHost(t, [allowScripts, ...policy]);
  const run = (script, args, { by = agent, ...options } = {}) =>
    by.call('bash', { command: writeScript(scratch, script), ...args }, options);
  return { scratch, agent, run };
}

// A plain child, a double-forked one and one in a session of its own. All ignore polite signals.
const scatter = "trap '' HUP INT TERM; sleep 61 & (sleep 62 &); (setsid sleep 63 &)";
const sleepers = (scratch) => commandsOf(scratch).filter((each) => /^sleep 6\d$/.test(each)).length;
const untilScattered = (scratch) => until('the descendants', () => sleepers(scratch) === 3);
const untilGone = (scratch) => until('the descendants to end', () => sleepers(scratch) === 0);

describe('a command', needsSandbox, () => {
  test('gives both streams in one text, and its status last if it failed', async (t) => {
    const { scratch, agent, run } = await start(t);

    assert.equal(assertSucceeded(await run('echo one; echo two >&2; cat')), 'one\ntwo\n');
    assertFailed(await run('printf partial; exit 3'), /^partial\n+\[exited with status 3\]\n?$/);
    assertSucceeded(await run('printf "\\377\\0\\033"'));
    const where = await agent.call('bash', { command: 'pwd', cwd: 'src' });
    assert.equal(assertSucceeded(where), `${scratch.path('src')}\n`);
    assertFailed(await agent.call('bash', { command: 'pwd', cwd: 'absent' }), 'absent');
  });

  test('may be longer than the kernel lets one argument be', async (t) => {
    const { agent } = await start(t);
    const command = `printf %s ${'x'.repeat(200_000)} | wc -c`;
    assert.equal(assertSucceeded(await agent.call('bash', { command })), '200000\n');
  });

  test('has long output cut in the middle, with a mark', async (t) => {
    const { scratch, run } = await start(t);
    const text = assertSucceeded(await run('seq 1000000'));

    assertBounded(scratch, text);
    assert.match(text, /^1\n2\n.*left out.*\n999999\n1000000\n$/s);
  });

  test('that prints without end is stopped', async (t) => {
    const { scratch, run } = await start(t);
    assertBounded(scratch, assertFailed(await run('yes'), /256 MiB/));
  });

  test('that never exits is ended by its timeout', async (t) => {
    const { scratch, run } = await start(t);

    const call = run(`${scatter}; wait`, { timeout_ms: 4000 });
    await untilScattered(scratch);
    assertFailed(await call, /\[timed out after .*\]/);
    await untilGone(scratch);
  });

  test('sends progress, and a cancellation kills its whole tree', async (t) => {
    const { scratch, run } = await start(t);
    const cancellation = new AbortController();
    let progressed = false;
    const options = { signal: cancellation.signal, onprogress: () => (progressed = true) };
    const call = run(`${scatter}; wait`, {}, options);
    await untilScattered(scratch);
    await until('progress', () => progressed);

    assertSucceeded(await run('true'));
    cancellation.abort();
    await assert.rejects(call);
    await untilGone(scratch);
  });

  test('returns when it ends, though a child still holds its output', async (t) => {
    const { scratch, run } = await start(t);

    assert.match(assertSucceeded(await run(`${scatter}; echo done`)), /^done\n/);
    await untilGone(scratch);
  });

  test('cannot create a protected file, and is told so', async (t) => {
    const { scratch, run } = await start(t);

    assert.match(textOf(await run('echo {} >.mcp.json; touch plain')), /\.mcp\.json/);
    assert.deepEqual([scratch.exists('.mcp.json'), scratch.exists('plain')], [false, true]);
  });

  test('writes directly under lockdown', async (t) => {
    const { scratch, run } = await start(t, 'level = "lockdown"');

    assertSucceeded(await run('echo made >src/new'));
    assert.equal(scratch.read('src/new'), 'made\n');
  });
});

describe('a session', needsSandbox, () => {
  test('has a /tmp of its own', async (t) => {
    const { scratch, run } = await start(t);
    const file = `/tmp/${path.basename(scratch.root)}.file`;
    scratch.defer(() => fs.rmSync(file, { force: true }));

    assertSucceeded(await run(`echo kept >${file}`));
    assert.equal(assertSucceeded(await run(`cat ${file}`)), 'kept\n');
    assertFailed(await run(`cat ${file}`, {}, { by: await Agent.connect(scratch) }));
    assert.ok(!scratch.exists(file));
  });

  test('keeps a server in the background for its own calls, and shows its log', async (t) => {
    const { scratch, agent, run } = await start(t);
    const port = await freePort();
    const address = `TCP4-LISTEN:${port},bind=127.0.0.1,fork`;
    const server = `echo listening; socat -U ${address} 'EXEC:echo hi'`;
    const visit = `socat -u TCP4:127.0.0.1:${port} -`;

    const started = await run(server, { background: true });
    const { log } = started.structuredContent;
    assert.ok(assertSucceeded(started).includes(log));
    await until('the server', async () => textOf(await run(visit)) === 'hi\n');
    for (const [name, args] of [
      ['read', { path: log }],
      ['bash', { command: `tail ${log}` }],
    ]) {
      assert.match(assertSucceeded(await agent.call(name, args)), /listening/);
    }
    assert.deepEqual(agent.prompts, []);
    assertFailed(await run(visit, {}, { by: await Agent.connect(scratch) }), /refused/);
    assert.equal(scratch.execute(['sh', '-c', visit]).stdout, 'hi\n');
  });

  for (const [how, background, end] of [
    ['is closed', true, (agent) => agent.client.close()],
    ['is killed', true, (agent) => process.kill(agent.client.transport.pid, 'SIGKILL')],
    ['is killed', false, (agent) => process.kill(agent.client.transport.pid, 'SIGKILL')],
  ]) {
    const what = background ? 'in the background' : 'that is still running';
    test(`that ${how} ends a command ${what}`, async (t) => {
      const { scratch, agent, run } = await start(t);
      const call = run(`${scatter}; wait`, { background }).catch(() => {});
      await untilScattered(scratch);

      await end(agent);
      await call;
      await until('every process to end', () => commandsOf(scratch).length === 0);
      assert.equal(scratch.git(['status', '--porcelain']), '?? .env\n?? scripts/\n');
    });
  }
});

describe('`needs`', needsSandbox, () => {
  for (const [kind, script, hasWorked] of [
    ['read', 'cat ../outside/notes.txt', (_, text) => text.includes(secret)],
    ['write', 'mktemp ../outside/new.XXX', (scratch, text) => scratch.exists(text.trim())],
  ]) {
    test(`to ${kind} is advised, asked about, and opened for one call`, async (t) => {
      const { scratch, agent, run } = await start(t);
      const needs = { [kind]: [scratch.path('../outside')] };
      agent.willAnswer('deny', 'once');

      assertFailed(await run(script), /needs/);
      assert.deepEqual(agent.prompts, []);
      for (const [args, works] of [
        [{ needs }, false],
        [{ needs }, true],
        [{}, false],
      ]) {
        const result = await run(script, args);
        assert.deepEqual([!result.isError, hasWorked(scratch, textOf(result))], [works, works]);
      }
      assert.equal(agent.prompts.length, 2);
      assert.ok(agent.prompts[0].message.includes(scratch.path('../outside')));
    });
  }

  test('lifts no deny', async (t) => {
    const { scratch, agent, run } = await start(t);
    const script = `touch ran; cat .env ${scratch.home}/.ssh/id_decoy src/notes.txt`;

    assertFailed(await run(script, { needs: { read: ['.env'] } }), 'toolgate.toml:1');
    assert.deepEqual([scratch.exists('ran'), agent.prompts], [false, []]);
    agent.willAnswer('once');
    const text = textOf(await run(script, { needs: { read: ['.', scratch.home] } }));
    assert.ok(text.includes('first') && !text.includes(secret), text);
  });

  test("to leave the sandbox asks each time, and gives the user's environment", async (t) => {
    const { scratch } = await start(t);
    scratch.env.DECOY_SETTING = 'from the user';
    const agent = await Agent.connect(scratch);
    const command = writeScript(scratch, 'echo "$DECOY_SETTING" >>../outside/new');
    const leave = () => agent.call('bash', { command, needs: { unsandboxed: true } });
    agent.willAnswer('always', 'once', 'deny');

    assertFailed(await leave());
    assertSucceeded(await leave());
    assertFailed(await leave());
    assert.deepEqual(scratch.lines('../outside/new'), ['from the user']);
    assert.deepEqual(agent.prompts.map(choicesOf), Array(3).fill(['deny', 'once']));
    assert.match(agent.prompts[0].message, /unsandboxed|outside the sandbox/i);
    assert.match(JSON.stringify(scratch.log()[1].effects), /sandbox/);
  });

  for (const [setting, cause] of [
    ['level = "lockdown"', /lockdown/],
    ['sandbox.unsandboxed = false', /unsandboxed/],
  ]) {
    test(`to leave the sandbox is refused with no prompt under ${setting}`, async (t) => {
      const { scratch, agent, run } = await start(t, setting);
      agent.willAnswer('once');

      assertFailed(await run('touch left', { needs: { unsandboxed: true } }), cause);
      assertSucceeded(await run('touch stayed', { needs: { unsandboxed: false } }));
      assert.deepEqual([scratch.exists('left'), scratch.exists('stayed')], [false, true]);
      assert.deepEqual(agent.prompts, []);
    });
  }
});

test("a session's first commands can all start at once", needsSandbox, async (t) => {
  const { scratch } = await start(t);
  for (let session = 0; session < 4; ++session) {
    const agent = await Agent.connect(scratch);
    const calls = Array.from({ length: 8 }, () => agent.call('bash', { command: 'ls' }));
    (await Promise.all(calls)).forEach(assertSucceeded);
  }
});
