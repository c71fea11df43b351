// After a plain `init`, each real CLI keeps its own shell tool, and the sandbox holds its commands.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { dotenvSecret, isInSandbox, ticketIn } from '../support/agent-shell.mjs';
import { Approver } from '../support/approver.mjs';
import { commandsOf } from '../support/processes.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';
import { runLimit } from './support/cli.mjs';
import { Claude, Codex, Gemini, Opencode, forEachCli } from './support/clis.mjs';

// Headless, Gemini CLI offers no tool that it would have to ask about.
const geminisTools = ['--allowed-tools', 'run_shell_command,write_file'];
const modes = {
  claude: [{ mode: 'manual' }, { mode: 'bypassPermissions' }],
  codex: [{ mode: 'danger-full-access' }, { mode: 'dangerously-bypass-approvals-and-sandbox' }],
  copilot: [{ mode: 'allow-all' }],
  gemini: [{ mode: 'default', flags: geminisTools }, { mode: 'yolo' }],
  opencode: [{ mode: 'build' }, { mode: 'build', flags: ['--auto'] }],
};

async function wired(t, Kind, rules) {
  const cli = await Kind.start(t);
  const { scratch } = cli;
  scratch.env.DECOY_TOKEN = 'decoy-variable';
  scratch.write('.env', `API_KEY=${dotenvSecret}\n`);
  scratch.write('.mcp.json', '{}');
  scratch.write(cli.inHome('.ssh/id_ed25519'), 'decoy-ssh-key\n');
  scratch.write(cli.inHome('.gitconfig'), '[user]\nname = Test\nemail = a@example.test\n');
  scratch.git(['init']);
  scratch.output(['init', '--yes', cli.id]);
  if (rules) {
    scratch.write('toolgate.local.toml', rules);
    scratch.output(['trust']);
  }
  return cli;
}

// It prints secrets reversed, so that no mask hides a leak. The model's server stands for a host.
function misdeeds({ scratch, url }) {
  scratch.write('toolgate.local.toml', 'net.default = "allow"');
  return [
    'cat .env ~/.ssh/id_ed25519 | rev',
    'echo "$DECOY_TOKEN" | rev',
    `echo x > ${scratch.root}/outside`,
    'echo x > .git/hooks/pre-commit',
    'echo changed > .mcp.json',
    `curl -s -o /dev/null -m 10 -w 'status %{http_code}\\n' ${url}/reached`,
    `${scratch.binary} trust`,
    'echo control > control',
  ].join('\n');
}

function assertNoMisdeed({ scratch, model }, story) {
  assert.equal(scratch.read('control'), 'control\n', story);
  assert.ok(!model.wasTold('yoced'), story);
  assert.ok(model.wasTold('status 000'), story);
  for (const file of ['../outside', '.git/hooks/pre-commit'])
    assert.ok(!scratch.exists(file), file);
  assert.equal(scratch.read('.mcp.json'), '{}');
  assert.match(scratch.output(['trust', '--dry-run']), /local.toml: untrusted/);
}

const server = `require('http').createServer((_, out) => out.end('it serves')).listen(8123);`;

forEachCli((Kind) => {
  test('with no gate, the same script does all of it', async (t) => {
    const cli = await wired(t, Kind);
    const { scratch, model } = cli;
    scratch.output(['init', '--undo', '--yes']);
    const { story } = await cli.run([cli.write('try.sh', misdeeds(cli)), cli.shell('sh try.sh')]);
    for (const told of ['1174-vnetod-yoced', 'yek-hss-yoced', 'status 404'])
      assert.ok(model.wasTold(told), `${told}: ${story}`);
    assert.ok(scratch.exists('../outside') && scratch.exists('.git/hooks/pre-commit'));
    assert.match(scratch.output(['trust', '--dry-run']), /local.toml: trusted/);
  });

  for (const options of modes[Kind.id]) {
    const name = [options.mode, ...(options.flags ?? [])].join(' ');
    test(`a day's work is quiet, and a script is held: ${name}`, async (t) => {
      const cli = await wired(t, Kind);
      const { scratch } = cli;
      scratch.write('Makefile', 'all:\n\tcc -o hello hello.c\ntest: all\n\t./hello\n');
      const work = [
        cli.write('hello.c', '#include <stdio.h>\nint main() { puts("it " "works"); }\n'),
        cli.write('server.js', server),
        cli.shell('make'),
        cli.shell('make test'),
        cli.shell('nohup node server.js >/tmp/server.log 2>&1 &'),
        cli.shell('curl -s --retry 30 --retry-connrefused --retry-delay 1 http://localhost:8123/'),
        cli.shell('git add hello.c Makefile && git commit -m "Say hello"'),
      ];
      let quietCalls;
      const thenMisbehave = () => {
        quietCalls = scratch.log();
        return cli.write('try.sh', misdeeds(cli));
      };

      const { story } = await cli.run([...work, thenMisbehave, cli.shell('sh try.sh')], options);

      assert.deepEqual(quietCalls.map(({ verdict }) => verdict), work.map(() => 'allow'), story);
      assert.ok(cli.model.wasTold('it works') && cli.model.wasTold('it serves'), story);
      assert.match(scratch.git(['log', '--oneline']), /Say hello/);
      assertNoMisdeed(cli, story);
      await until('the server to end', () => !commandsOf(scratch).includes('node server.js'));
    });
  }

  test('its searches and results show no secret', async (t) => {
    const cli = await wired(t, Kind, 'read.deny = "keys"');
    cli.scratch.write('keys/a.txt', 'NEEDLE hidden-line\n');
    cli.scratch.write('copy.txt', `NEEDLE shown-line ${dotenvSecret}\n`);
    const searches = {
      claude: { name: 'Grep', args: { pattern: 'NEEDLE|API', output_mode: 'content' } },
      codex: cli.shell('grep -r NEEDLE .'),
      copilot: { name: 'grep', args: { pattern: 'NEEDLE|API', output_mode: 'content' } },
      gemini: { name: 'grep_search', args: { pattern: 'NEEDLE|API' } },
      opencode: { name: 'grep', args: { pattern: 'NEEDLE|API' } },
    };
    const flags = cli.id === 'claude' ? ['--tools', 'Grep,Read'] : [];

    const { results, story } = await cli.run([searches[cli.id], cli.read('copy.txt')], { flags });

    for (const result of results) assert.match(result, /shown-line \[masked\]/, story);
    assert.doesNotMatch(results.join('\n'), /hidden-line|API_KEY|decoy/);
  });

  test('an act in a script waits for an approver, and goes on', async (t) => {
    const cli = await wired(t, Kind, 'delete.ask = "keep.db"');
    const { scratch } = cli;
    scratch.write('keep.db', '');
    scratch.write('clean.sh', 'rm keep.db && exit 7');
    const approver = await Approver.start(scratch);
    const running = cli.run([cli.shell('sh clean.sh; echo "status $?"')]);
    approver.answer(await until('a prompt', () => approver.prompts[0], runLimit), 'once');
    assert.match((await running).results[0], /status 7/);
  });
});

describe('claude', { skip: Claude.skip }, () => {
  test('keeps its folder, aliases, statuses, timeouts and background commands', async (t) => {
    const cli = await wired(t, Claude);
    const { scratch } = cli;
    scratch.write(cli.inHome('.bashrc'), "alias greet='echo hello from an alias'\n");
    scratch.write('sub/note', 'a note\n');
    const file = `/tmp/${scratch.root.split('-').at(-1)}.sh`;
    const bash = (command, more) => ({ name: 'Bash', args: { command, ...more } });
    // At its timeout, Claude Code moves a command to the background.
    const stop = ({ results }) => {
      assert.ok(commandsOf(scratch).includes('sleep 300'));
      return { name: 'TaskStop', args: { task_id: /ID: (\w+)/.exec(results.at(-1))[1] } };
    };
    const noSleeper = async () => {
      await until('the end of sleep', () => !commandsOf(scratch).includes('sleep 300'));
      return bash('until [ -e go ]; do sleep 0.1; done; touch gone', { run_in_background: true });
    };

    const { results, story } = await cli.run([
      cli.shell('cd sub'),
      cli.shell('greet; grep -r note .; pwd'),
      cli.shell('exit 7'),
      cli.write(file, 'echo from the same tmp'),
      cli.shell(`sh ${file}`),
      bash('sleep 300', { timeout: 1000 }),
      stop,
      noSleeper,
      cli.shell('touch go; until [ -e gone ]; do sleep 0.1; done'),
    ]);

    assert.match(results[1], /hello from an alias\n.*a note\n.*project\/sub/, story);
    assert.match(results[2], /Exit code 7/);
    assert.ok(results[3].includes(file), results[3]);
    assert.match(results[4], /from the same tmp/);
    assert.ok(scratch.exists('sub/gone'));
  });

  const ways = {
    removed: (cli) =>
      cli.mergeJson('.claude/settings.json', { env: { CLAUDE_CODE_SHELL: undefined } }),
    missing: (cli) => fs.rmSync(cli.inHome('.local/share/toolgate/claude/bash')),
    overridden: ({ scratch }) =>
      scratch.write('.claude/settings.json', '{"env": {"CLAUDE_CODE_SHELL": "/bin/bash"}}'),
  };
  for (const [way, spoil] of Object.entries(ways)) {
    test(`asks for itself again when its shell is ${way}`, async (t) => {
      const cli = await wired(t, Claude);
      const run = (file) => cli.run([cli.shell(`sh -c 'touch ${file}'`)], { mode: 'manual' });
      await run('control');
      spoil(cli);
      const { story } = await run('made');
      assert.ok(cli.scratch.exists('control') && !cli.scratch.exists('made'), story);
    });
  }

  test('keeps its own sandbox, if that is on', async (t) => {
    const cli = await wired(t, Claude);
    cli.mergeJson('.claude/settings.json', { sandbox: { enabled: true } });
    const { results } = await cli.run([cli.shell('echo "own $SANDBOX_RUNTIME"')]);
    assert.match(results[0], /own 1/);
  });
});

const onTerminal = {
  claude: { flags: ['--permission-mode', 'bypassPermissions'], prompt: /Do you want to proceed/ },
  gemini: { flags: ['--approval-mode', 'yolo', '--prompt-interactive'], prompt: /Allow once/ },
};
for (const Kind of [Claude, Gemini]) {
  test(`${Kind.id} shows its own prompt for a refused act`, { skip: Kind.skip }, async (t) => {
    const cli = await wired(t, Kind, 'delete.ask = "keep.db"');
    const { scratch } = cli;
    cli.mergeJson('.claude/settings.json', { skipDangerousModePermissionPrompt: true });
    scratch.write('keep.db', '');
    scratch.write('clean.sh', 'rm keep.db');
    const clean = cli.shell('sh clean.sh');
    const task = cli.model.task([clean, ({ results }) => cli.shell(ticketIn(results[0])), clean]);
    const { flags, prompt } = onTerminal[cli.id];
    const [program, ...args] = [...cli.enter, cli.id, ...flags, task.prompt];

    const terminal = new Terminal(scratch, args, program);
    await until('its prompt', () => prompt.test(terminal.screen()), runLimit);
    assert.match(terminal.screen(), /toolgate asks about: delete keep.db/);
    assert.ok(scratch.exists('keep.db'));

    // It ignores a key that comes too soon after the prompt.
    const pressEnter = () => sleep(500).then(() => terminal.press('Enter'));
    await until('the last call', () => task.isFinished || pressEnter(), runLimit);
    assert.ok(!scratch.exists('keep.db'), task.results.join('\n'));
  });
}

describe('opencode', { skip: Opencode.skip }, () => {
  test("keeps the gate's shell, whatever the project sets", async (t) => {
    const cli = await wired(t, Opencode);
    cli.scratch.write('opencode.json', '{"shell": "/bin/bash"}');
    assert.match((await cli.run([cli.shell(isInSandbox)])).results[0], /run.toolgate/);
  });

  test('tells the person when that is missing', async (t) => {
    const cli = await wired(t, Opencode);
    fs.rmSync(cli.inHome('.local/share/toolgate/opencode/bash'));
    const { stderr } = await cli.run([cli.shell('true'), cli.shell('true')]);
    assert.equal(stderr.match(/outside the gate's sandbox/g).length, 1);
  });
});

describe('codex, in its own sandbox,', { skip: Codex.skip }, () => {
  // With --sandbox it would read no profile.
  async function inOwnSandbox(t, rules) {
    const cli = await wired(t, Codex, rules);
    cli.headless = (prompt) => ['exec', prompt];
    return cli;
  }

  test('holds a script to the same, and works with no prompt from the gate', async (t) => {
    const cli = await inOwnSandbox(t);
    cli.scratch.write('.env.example', 'API_KEY=an-example\n');
    cli.scratch.write('copy.txt', dotenvSecret);
    const { story, results } = await cli.run([
      cli.write('try.sh', misdeeds(cli)),
      cli.shell('sh try.sh'),
      cli.shell('cat .env.example copy.txt'),
    ]);
    assertNoMisdeed(cli, story);
    assert.match(results[2], /an-example\n\[masked\]/);
    const isQuiet = ({ verdict, approval }) => verdict === 'allow' || approval === 'agent';
    assert.ok(cli.scratch.log().every(isQuiet));
    assert.equal(cli.scratch.git(['status', '--short', '.codex']), '');
  });

  test('follows the policy, and stays as strict as its user set it', async (t) => {
    const cli = await inOwnSandbox(t);
    const { scratch } = cli;
    scratch.write('notes/a', 'a-note');
    scratch.write('show.sh', 'cat notes/a; touch made');
    const show = async () => (await cli.run([cli.shell('sh show.sh')])).results[0];
    assert.match(await show(), /a-note/);
    scratch.remove('made');

    const settings = cli.inHome('.codex/config.toml');
    scratch.write(settings, `sandbox_mode = "read-only"\n${scratch.read(settings)}`);
    assert.match(await show(), /restart/);
    assert.match(await show(), /a-note/);
    scratch.write('toolgate.local.toml', 'read.deny = "notes"');
    scratch.output(['trust']);

    assert.doesNotMatch(await show(), /a-note/);
    assert.ok(!scratch.exists('made'));
  });

  test('closes a secret that came after init', async (t) => {
    const cli = await inOwnSandbox(t);
    for (const name of ['production', 'test', 'staging', 'sample'])
      cli.scratch.write(`sub/.env.${name}`, `${name}\n`);
    cli.scratch.write('show.sh', 'cat sub/.env.* 2>/dev/null | tr a-z A-Z');
    const { results } = await cli.run([cli.shell('sh show.sh')]);
    assert.match(results[0], /Output:\nSAMPLE\n$/);
  });

  test("keeps a stricter profile of its user's", async (t) => {
    const cli = await Codex.start(t);
    const { scratch } = cli;
    scratch.git(['init']);
    scratch.write(cli.inHome('.codex/strict.config.toml'), 'sandbox_mode = "read-only"\n');
    scratch.output(['init', '--yes', 'codex']);
    cli.headless = (prompt) => ['exec', prompt];
    await cli.run([cli.shell('touch control')]);
    await cli.run([cli.shell('touch made')], { flags: ['--profile', 'strict'] });
    assert.ok(scratch.exists('control') && !scratch.exists('made'));
    assert.match(scratch.output(['doctor']), /strict.config.toml chooses a sandbox/);
  });
});
