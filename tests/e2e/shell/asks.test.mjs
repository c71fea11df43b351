// How an ask in the middle of an agent's command reaches the person.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { StandInClaude, ticketIn } from '../support/agent-shell.mjs';
import { Approver } from '../support/approver.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { Site } from '../support/sites.mjs';
import { until } from '../support/wait.mjs';

function withData(t) {
  const claude = StandInClaude.wired(t, { rules: 'delete.ask = ["data"]' });
  for (const name of ['a', 'b']) claude.scratch.write(`data/${name}.db`, '');
  claude.scratch.write('clean.sh', 'rm "data/$1.db"');
  return claude;
}

// A session bus with a service that keeps its notifications, and shows none.
async function startDesktop({ scratch, env }) {
  env.DISPLAY = ':none';
  env.DBUS_SESSION_BUS_ADDRESS = `unix:path=${scratch.root}/bus`;
  const start = (program, ...args) =>
    spawn(program, args, { ...scratch.spawnOptions(), env: { ...scratch.env, ...env } });
  const address = `--address=${env.DBUS_SESSION_BUS_ADDRESS}`;
  await once(start('dbus-daemon', '--session', address, '--print-address').stdout, 'data');
  const service = ['-um', 'dbusmock', '--template', 'notification_daemon'];
  service.push('--parameters', '{"capabilities": "actions body body-markup"}');
  const desktop = { log: '' };
  start('/usr/bin/python3', ...service).stdout.on('data', (chunk) => (desktop.log += chunk));
  const name = 'org.freedesktop.Notifications';
  const send = (method, ...args) =>
    scratch.execute([
      ...['dbus-send', `--bus=${env.DBUS_SESSION_BUS_ADDRESS}`, '--print-reply', `--dest=${name}`],
      ...['/org/freedesktop/Notifications', method, ...args],
    ]);
  await until('the service', () => send(`${name}.GetCapabilities`).status === 0);
  const emit = `self.EmitSignal("${name}", "ActionInvoked", "us", args)`;
  const press = [name, 'Press', 'us', '', emit].map((word) => `string:${word}`);
  assert.equal(send('org.freedesktop.DBus.Mock.AddMethod', ...press).status, 0);
  desktop.shown = () => desktop.log.split(' Notify ').slice(1);
  desktop.press = (number, button) => send(`${name}.Press`, `uint32:${number}`, `string:${button}`);
  return desktop;
}

// notify-send can take its notification down only from a moment after it has shown it.
function catchesSigint({ scratch }) {
  return fs.readdirSync('/proc').some((pid) => {
    try {
      const status = fs.readFileSync(`/proc/${pid}/status`, 'utf8');
      const caught = /^Name:\tnotify-send$[^]*^SigCgt:\t\w*(\w)$/m.exec(status);
      const isOurs = () => fs.readFileSync(`/proc/${pid}/environ`, 'utf8').includes(scratch.root);
      return caught && (parseInt(caught[1], 16) & 2) !== 0 && isOurs();
    } catch {
      return false; // It has ended, or is no process.
    }
  });
}

describe("an ask that the agent's own prompt approved", needsSandbox, () => {
  test('is not asked again by the sandbox', async (t) => {
    const claude = withData(t);
    const { says, status, output } = await claude.run('rm data/a.db');
    assert.deepEqual({ says, status }, { says: 'ask', status: 0 }, output);
    assert.ok(!claude.scratch.exists('data/a.db'));
  });

  test('covers no other line, if the person said no', async (t) => {
    const claude = withData(t);
    const command = 'sh clean.sh a';
    const both = await claude.before('Bash', { command: `rm data/a.db; ${command}` });
    assert.equal(both.says, 'ask');
    assert.equal((await claude.run(command)).says, 'allow');
    assert.ok(claude.scratch.exists('data/a.db'));
  });
});

describe('with nobody to ask', needsSandbox, () => {
  test("one line raises the agent's prompt for just that act", async (t) => {
    const claude = withData(t);
    const ticket = ticketIn((await claude.run('sh clean.sh a')).output);
    assert.equal(ticket, 'toolgate ask delete data/a.db');
    assert.ok(claude.scratch.exists('data/a.db'));

    const asked = await claude.before('Bash', { command: ticket });
    assert.equal(asked.says, 'ask');
    assert.match(asked.reason, /delete data\/a.db \(toolgate.local.toml:1/);
    await claude.run('sh clean.sh a'); // The person said no.
    assert.ok(claude.scratch.exists('data/a.db'));

    await claude.run(ticket);
    await claude.run('sh clean.sh b; sh clean.sh a');
    assert.ok(claude.scratch.exists('data/b.db'));
    await claude.run('sh clean.sh a');
    assert.ok(!claude.scratch.exists('data/a.db'));

    claude.scratch.write('data/a.db', '');
    await claude.run('sh clean.sh a');
    assert.ok(claude.scratch.exists('data/a.db'), 'the answer held for one command');
  });

  test('a line that no refusal gave is refused', async (t) => {
    const claude = withData(t);
    const ticket = ticketIn((await claude.run('sh clean.sh a')).output);
    for (const line of ['toolgate ask delete data/b.db', `${ticket}; rm -r data`])
      assert.equal((await claude.run(line)).says, 'deny', line);
  });

  test('the same holds for a host', async (t) => {
    const claude = StandInClaude.wired(t);
    const { scratch } = claude;
    const site = await Site.start(scratch);
    scratch.writeUserPolicy(`net.ask = "localhost:${site.port}"`);
    scratch.write('get.sh', `curl -sS http://localhost:${site.port}/`);
    const { output } = await claude.run('sh get.sh');
    assert.equal(site.requests.length, 0);
    assert.equal((await claude.run(ticketIn(output))).says, 'ask');
    await claude.run('sh get.sh');
    assert.equal(site.requests.length, 1);
  });

  test('and for a path that only a script names', async (t) => {
    const claude = StandInClaude.wired(t);
    claude.scratch.write('../outside/note', 'outside-note');
    claude.scratch.write('show.sh', `cat ${claude.scratch.root}/outside/note`);
    const { output } = await claude.run('sh show.sh');
    assert.equal((await claude.run(ticketIn(output))).says, 'ask');
    assert.equal(await claude.output('sh show.sh'), 'outside-note');
  });

  test('and for a command that needs what no sandbox has, once', async (t) => {
    const claude = StandInClaude.wired(t);
    const script = 'if [ -d /run/toolgate ]; then echo "no docker.sock"; exit 1; fi; echo outside';
    claude.scratch.write('needy.sh', script);
    const ticket = ticketIn((await claude.run('sh needy.sh')).output);
    assert.equal(ticket, "toolgate ask unsandboxed 'sh needy.sh'");
    assert.equal((await claude.run(ticket)).says, 'ask');
    assert.equal((await claude.run('sh needy.sh # another')).status, 1);
    await claude.run(ticket);
    const { says, output } = await claude.run('sh needy.sh');
    assert.deepEqual({ says, output }, { says: 'nothing', output: 'outside\n' });
    assert.equal((await claude.run('sh needy.sh')).status, 1);
  });

  test('what is denied gets no such line', async (t) => {
    const claude = StandInClaude.wired(t);
    claude.scratch.write('show.sh', 'cat .env');
    claude.scratch.git(['add', '--force', '.env']);
    const { output } = await claude.run('sh show.sh');
    assert.match(output, /closes .env for reading.*sandbox\.real_dotenv/);
    assert.doesNotMatch(output, /toolgate ask/);
  });
});

describe('a desktop', needsSandbox, () => {
  test('shows the ask with buttons, and a session answer is kept', async (t) => {
    const claude = withData(t);
    const desktop = await startDesktop(claude);
    const answer = async (button, command) => {
      const number = desktop.shown().length + 1;
      const running = claude.run(command);
      await until('a notification', () => desktop.shown().length === number);
      desktop.press(number, button);
      return running;
    };
    assert.match((await answer('deny', 'sh clean.sh a # <b>')).output, /denied it/);
    assert.ok(claude.scratch.exists('data/a.db'));
    assert.match(desktop.shown()[0], /&lt;b&gt;.*delete data\/a.db.*"once", "Allow once"/s);

    assert.equal((await answer('session', 'sh clean.sh a')).status, 0);
    claude.scratch.write('data/a.db', '');
    await claude.output('rm data/a.db');
    assert.equal(desktop.shown().length, 2);
  });

  test('takes it down when the command is cancelled', async (t) => {
    const claude = withData(t);
    const desktop = await startDesktop(claude);
    const shell = claude.startShell('sh clean.sh a');
    await until('notify-send to wait', () => desktop.shown().length === 1 && catchesSigint(claude));
    shell.child.kill('SIGKILL');
    await until('its end', () => desktop.log.includes('CloseNotification 1'));
  });

  test('is spared while an approver attends', async (t) => {
    const claude = withData(t);
    const desktop = await startDesktop(claude);
    const approver = await Approver.start(claude.scratch);
    const running = claude.run('sh clean.sh a');
    approver.answer(await approver.next(), 'once');
    assert.equal((await running).status, 0);
    assert.deepEqual(desktop.shown(), []);
  });
});
