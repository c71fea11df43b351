// The prompt board, as `toolgate approve --json` sees it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Approver, answerLater, boardFiles, openPrompts } from '../support/approver.mjs';
import { HookCaller } from '../support/hook.mjs';
import { declarePlugin, startHost } from '../support/host.mjs';
import { HttpWire, Listener } from '../support/listener.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import { netRule, NetworkScratch } from '../support/network.mjs';
import { guardedProject, inside, landlockFlags, secret } from '../support/sandbox.mjs';
import { Scratch } from '../support/scratch.mjs';
import { declareServer, filesystemCommand, FixtureServer } from '../support/servers.mjs';
import { testEachSource, toolsRule, trustWith } from '../support/sources.mjs';
import { until } from '../support/wait.mjs';

const headless = { capabilities: {} };

// A project whose server's tools all ask.
function askingProject(t, ...policy) {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch);
  scratch.trustPolicy(...policy, server.declaration);
  async function connect(options = headless) {
    const agent = await Agent.connect(scratch, options);
    const mark = (label, callOptions) => agent.call('fixture__mark', { label }, callOptions);
    return { agent, mark };
  }
  const callOnce = (label, ...flags) =>
    scratch.run(['call', ...flags, 'mcp:fixture:mark', JSON.stringify({ label })]);
  return { scratch, server, connect, callOnce };
}

describe('an approver', () => {
  testEachSource('answers for an agent that shows no prompts', async (source) => {
    trustWith(source, toolsRule('ask', source.subject));
    const agent = await Agent.connect(source.scratch, headless);
    const approver = await Approver.start(source.scratch);

    const denied = agent.call(...source.subject.with('denied'));
    const prompt = await approver.next();
    assert.equal(prompt.identity, source.subject.identity);
    assert.deepEqual(prompt.arguments, source.subject.args('denied'));
    assert.deepEqual([prompt.effects[0].verdict, prompt.project], ['ask', source.scratch.project]);
    approver.answer(prompt, 'deny', 'Use the other one.');
    assertFailed(await denied, 'note: Use the other one');

    const allowed = agent.call(...source.subject.with('allowed'));
    approver.answer(await approver.next(), 'once');
    assertSucceeded(await allowed);
    assert.deepEqual(source.marks(), ['allowed']);
  });

  test('answers the retry of a client that dropped its connection', async (t) => {
    const { scratch, server } = askingProject(t);
    const approver = await Approver.start(scratch);
    const wire = await HttpWire.connect(await Listener.start(scratch), 'legacy');
    const drop = new AbortController();
    wire.nextSignal = drop.signal;
    const dropped = wire.call('fixture__mark', { label: 'x' });
    const prompt = await approver.next();
    drop.abort();
    await assert.rejects(dropped);
    await wire.request('ping');

    approver.answer(prompt, 'once');
    await until('the first call to end', () => scratch.log().length === 1);
    assert.deepEqual(server.marks(), []);
    await wire.call('fixture__mark', { label: 'x' });
    assert.deepEqual(server.marks(), ['x']);
  });

  test('beside another, for two gates, has each prompt answered once', async (t) => {
    const { scratch, server, connect } = askingProject(t);
    const gates = [await connect(), await connect()];
    const [yes, no] = [await Approver.start(scratch), await Approver.start(scratch)];
    const labels = Array.from({ length: 20 }, (_, index) => `call ${index}`);
    const calls = labels.map((label, index) => gates[index % 2].mark(label));
    await until('all prompts', () => yes.prompts.length === 20 && no.prompts.length === 20);

    for (const prompt of yes.prompts) yes.answer(prompt, 'once');
    for (const prompt of yes.prompts.toReversed()) no.answer(prompt, 'deny');
    const results = await Promise.all(calls);
    await Promise.all([yes.finish(), no.finish()]);

    for (const { id, arguments: args } of yes.prompts) {
      const ran = !results[labels.indexOf(args.label)].isError;
      assert.deepEqual([no.stderr.includes(id), yes.stderr.includes(id)], [ran, !ran]);
    }
    const ran = labels.filter((_, index) => !results[index].isError);
    assert.deepEqual(server.marks().sort(), ran.sort());
  });

  test("and the agent's own prompt withdraw each other", async (t) => {
    const { scratch, server, connect } = askingProject(t);
    const { agent, mark } = await connect({});
    const approver = await Approver.start(scratch);

    let held = agent.holdPrompt();
    let call = mark('by the agent');
    const prompt = await approver.next();
    (await held).answer('deny');
    assertFailed(await call);
    await approver.untilWithdrawn(prompt);
    approver.answer(prompt, 'once');
    await until('the complaint', () => approver.stderr.includes('answered elsewhere'));

    held = agent.holdPrompt();
    call = mark('by the approver');
    await held;
    approver.answer(await approver.next(), 'once');
    assertSucceeded(await call);
    await (await held).withdrawn();
    assert.deepEqual(server.marks(), ['by the approver']);
  });

  test('that dies loses nothing', async (t) => {
    const { scratch, server, connect } = askingProject(t);
    const { mark } = await connect();
    const [first, second] = [await Approver.start(scratch), await Approver.start(scratch)];
    const call = mark('one');
    await first.next();
    await first.kill();
    second.answer(await second.next(), 'once');
    assertSucceeded(await call);

    const abandoned = mark('two');
    const prompt = await second.next();
    await second.kill();
    assertFailed(await abandoned, 'toolgate approve');
    answerLater(scratch, prompt, 'once');
    assertSucceeded(await mark('two'));
    assert.deepEqual(server.marks(), ['one', 'two']);
  });

  test('of another project neither sees a prompt nor holds its call up', async (t) => {
    const { scratch, connect } = askingProject(t);
    const { mark } = await connect();
    scratch.makeFolder('../project-two');
    const other = await Approver.start(scratch, '--project', '../project-two');

    assertFailed(await mark('one'), 'nobody could be asked');
    const [prompt] = openPrompts(scratch, '--project', '.');
    other.answer(prompt, 'once');
    await other.finish();
    assert.deepEqual(other.prompts, []);
    assertFailed(await mark('one'));
  });

  test('is told of a bad line, which changes nothing', async (t) => {
    const { scratch, server, connect } = askingProject(t);
    const { mark } = await connect();
    const approver = await Approver.start(scratch);
    const call = mark('one');
    const { id } = await approver.next();

    const bad = [
      [{ id, decision: 'yes' }, { id }, { id, decision: 'once', note: 'why' }, [id]],
      [{ id: `../prompts/${id}`, decision: 'deny' }, { id, decision: 'deny', note: 1 }],
      [{ id, decision: 'deny', note: 'x'.repeat(5000) }, { id: 'x'.repeat(100_000) }],
    ].flat();
    for (const line of ['{', ...bad.map((each) => JSON.stringify(each))]) approver.send(line);
    approver.answer({ id }, 'once');
    assertSucceeded(await call);
    assert.deepEqual(await approver.finish(), [1, null]);
    assert.equal(approver.stderr.match(/is ignored/g).length, bad.length + 1);
    assert.deepEqual(server.marks(), ['one']);
  });

  test('gets whole values in plain ASCII, with secrets masked', async (t) => {
    const { scratch, connect } = askingProject(t);
    scratch.env.DECOY_TOKEN = secret;
    scratch.writeUserPolicy('servers.fixture.env.DECOY_TOKEN = "${DECOY_TOKEN}"');
    const { mark } = await connect();
    const label = `\x1b[2J\x7f\u009b\u202e\u2028😀${'x'.repeat(100_000)} the end`;
    await mark(`${label} ${secret}`);

    const line = scratch.output(['approve', '--json']);
    assert.match(line, /^[ -~]+\n$/);
    assert.ok(JSON.parse(line).arguments.label.startsWith(label));
    const [file] = boardFiles(scratch, 'prompt');
    const stored = path.join(scratch.state, 'prompts', file);
    assert.ok(!scratch.read(stored).includes(secret));
    assert.equal(fs.statSync(stored).mode & 0o777, 0o600);
  });

  test('is asked about a changed policy and changed tools', async (t) => {
    const { scratch, server, connect } = askingProject(t, 'tools.allow = "mcp:fixture"');
    const { agent, mark } = await connect();
    const approver = await Approver.start(scratch);

    await agent.untilToolsChange(() => agent.call('fixture__redefine'));
    const call = mark('accepted');
    const pins = await approver.next();
    assert.deepEqual([pins.identity, pins.choices.length], ['', 2]);
    approver.answer(pins, pins.choices[1]);
    assertSucceeded(await call);
    assert.deepEqual(server.marks(), ['accepted']);

    scratch.write('toolgate.toml', `# A remark.\n${scratch.read('toolgate.toml')}`);
    const trust = await approver.next();
    assert.match(trust.text, /\+ # A remark/);
    assert.ok(await agent.status());
    approver.answer(trust, 'trust');
    await until('the trust', async () => !(await agent.status()));
  });
});

describe('a prompt that nobody answered', () => {
  test('is posted once, and its answer covers one identical retry of its session', async (t) => {
    const { scratch, server, connect } = askingProject(t);
    const [{ agent, mark }, stranger] = [await connect(), await connect()];
    const both = { label: 'one', extra: 1 };
    assertFailed(await agent.call('fixture__mark', both), 'can answer it in `toolgate approve`');
    assertFailed(await agent.call('fixture__mark', both));
    const prompts = openPrompts(scratch);
    assert.equal(prompts.length, 1);

    answerLater(scratch, prompts[0], 'once');
    assertFailed(await mark('one'));
    assertFailed(await stranger.agent.call('fixture__mark', both));
    assert.deepEqual(server.marks(), []);
    assertSucceeded(await agent.call('fixture__mark', { extra: 1, label: 'one' }));
    assertFailed(await agent.call('fixture__mark', both));
    assert.deepEqual(server.marks(), ['one']);
    assert.equal(scratch.log().filter(({ approval }) => approval === 'once').length, 1);
  });

  test('stays open after a timeout, and after the client gave up', async (t) => {
    const { scratch, server, connect } = askingProject(t);
    const { mark } = await connect();
    const approver = await Approver.start(scratch);
    const abort = new AbortController();
    const call = mark('cancelled', { signal: abort.signal });
    const cancelled = await approver.next();
    abort.abort();
    await assert.rejects(call);
    assert.equal(cancelled.waiting, true);
    assert.deepEqual(await approver.next(), { ...cancelled, waiting: false });
    assert.deepEqual(approver.withdrawn, [cancelled.id]);

    scratch.writeUserPolicy('ask_timeout = "100ms"');
    assertFailed(await mark('late'), 'nobody answered within');
    answerLater(scratch, cancelled, 'once');
    answerLater(scratch, await approver.next(), 'deny', 'Not today.');
    assert.deepEqual(server.marks(), []);
    assertFailed(await mark('late'), 'Not today');
    assertSucceeded(await mark('cancelled'));
    assert.deepEqual(server.marks(), ['cancelled']);
  });

  test('takes a lasting answer at once, which withdraws the prompts that it covers', async (t) => {
    const { scratch, connect } = askingProject(t);
    const { mark } = await connect();
    for (const label of ['one', 'two']) assertFailed(await mark(label));
    answerLater(scratch, openPrompts(scratch)[0], 'always');
    await until('the grant', () => scratch.grants().length === 1);
    await until('no prompt', () => openPrompts(scratch).length === 0);
    assertSucceeded(await mark('three'));
  });

  test('loses its answer to a later deny, and to a changed server', async (t) => {
    const { scratch, server, callOnce } = askingProject(t);
    assert.equal(callOnce('one').status, 1);
    answerLater(scratch, openPrompts(scratch)[0], 'once');

    scratch.writeUserPolicy('tools.deny = "mcp:fixture:mark"');
    assert.match(callOnce('one').stdout, /Denied/);
    scratch.writeUserPolicy('');
    scratch.trustPolicy(new FixtureServer(scratch, { pageSize: 100 }).declaration);
    assert.match(callOnce('one').stdout, /needs approval/);
    assert.deepEqual(server.marks(), []);
    scratch.trustPolicy(server.declaration);
    assert.equal(callOnce('one').status, 0);
  });

  test('goes with its session, but outlives `toolgate call`', async (t) => {
    const { scratch, server, connect, callOnce } = askingProject(t, 'agents.other = {}');
    const { agent, mark } = await connect();
    const approver = await Approver.start(scratch);
    const call = mark('of the session');
    const prompt = await approver.next();
    process.kill(agent.client.transport.pid, 'SIGKILL');
    await assert.rejects(call);
    await approver.untilWithdrawn(prompt);
    await approver.finish();

    for (let round = 0; round < 2; round++) assert.equal(callOnce('one').status, 1);
    assert.equal(boardFiles(scratch, 'prompt').length, 1);
    answerLater(scratch, openPrompts(scratch)[0], 'once');
    assert.equal(callOnce('one', '--agent', 'other').status, 1);
    assert.deepEqual([callOnce('one').status, callOnce('one').status], [0, 1]);
    assert.deepEqual(server.marks(), ['one']);
  });

  test('outlives `toolgate run`, for the connection of the next', needsSandbox, async (t) => {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site();
    scratch.declareFixture(netRule('allow', site.hosts('ok.test')), netRule('ask', 'asked.test'));
    const get = async () => (await scratch.inside(`curl -s ${site.url('asked.test')}`)).stdout;

    assert.match(await get(), /toolgate approve/);
    answerLater(scratch, openPrompts(scratch)[0], 'once');
    assert.equal(site.connections, 0);
    assert.equal(await get(), 'hello\n');
    assert.match(await get(), /NETWORK_DENIED/);
    assert.equal(site.connections, 1);
  });

  test('is swept after an hour', (t) => {
    const { scratch, callOnce } = askingProject(t);
    callOnce('one');
    const file = path.join(scratch.state, 'prompts', boardFiles(scratch, 'prompt')[0]);
    for (const [minutes, left] of [[59, 1], [61, 0]]) {
      const then = new Date(Date.now() - minutes * 60_000);
      fs.utimesSync(file, then, then);
      assert.equal(openPrompts(scratch).length, left);
    }
    assert.ok(!scratch.exists(file));
  });

  test('gives way to the newest 64, and is not posted past 8 MiB', async (t) => {
    const { scratch, connect } = askingProject(t);
    const { mark } = await connect();
    for (let index = 0; index < 70; index++) await mark(`${index}`);
    assertFailed(await mark('x'.repeat(9 << 20)), 'limit of 8 MiB');
    const labels = openPrompts(scratch).map((prompt) => Number(prompt.arguments.label));
    assert.deepEqual([labels.length, Math.min(...labels)], [64, 6]);
  });
});

describe("an edit's prompt", needsSandbox, () => {
  test("holds the file's text only if that is a plain file that may be read", async (t) => {
    const policy = ['read.ask = "src/private.txt"', 'write.ask = "src"'];
    const { scratch, agent } = await startHost(t, policy, headless);
    scratch.write('src/a.txt', 'one\ntwo\n');
    scratch.write('src/dos.txt', 'a\r\n');
    scratch.write('src/private.txt', secret);
    scratch.write('src/large.txt', 'x'.repeat(2 << 20));
    scratch.execute(['mkfifo', 'src/pipe']);

    for (const [tool, args, before, after, remark = /^$/] of [
      ['edit', { path: 'src/a.txt', old_string: 'two', new_string: '2' }, 'one\ntwo\n', 'one\n2\n'],
      ['edit', { path: 'src/a.txt', old_string: 'o', new_string: '0' }, 'o', '0', /alone/],
      ['write', { path: 'src/a.txt', content: 'new' }, 'one\ntwo\n', 'new'],
      ['write', { path: 'src/private.txt', content: 'new' }, '', 'new', /existing file/],
      ['write', { path: 'src/large.txt', content: 'new' }, '', 'new', /of 2097152 bytes/],
      ['write', { path: 'src/pipe', content: 'new' }, '', 'new', /not a plain file/],
      ['write', { path: 'src/dos.txt', content: 'a\n' }, 'a\n', 'a\n', /line endings/],
      ['write', { path: 'src/missing', content: 'new' }, '', 'new'],
    ]) {
      assertFailed(await agent.call(tool, args), 'needs approval');
      const [prompt] = openPrompts(scratch);
      const { caveat, ...edit } = prompt.edit;
      assert.deepEqual(edit, { path: scratch.path(args.path), before, after });
      assert.match(caveat, remark);
      answerLater(scratch, prompt, 'deny');
    }
  });

  test('is superseded when the file changes, and a `once` with it', async (t) => {
    const { scratch, agent } = await startHost(t, ['write.ask = "src"'], headless);
    const args = { path: 'src/n.txt', content: 'new' };
    const ways = [
      async () => !(await agent.call('write', args)).isError,
      () => scratch.run(['call', 'builtin::write', JSON.stringify(args)]).status === 0,
    ];
    for (const write of ways) {
      const shownAfter = async (text) => {
        scratch.write(args.path, text);
        assert.equal(await write(), false);
        assert.equal(scratch.read(args.path), text);
        return openPrompts(scratch).map(({ edit }) => edit.before);
      };
      const answer = (decision) => answerLater(scratch, openPrompts(scratch)[0], decision);
      fs.rmSync(scratch.path(args.path), { force: true });
      assert.equal(await write(), false);
      assert.deepEqual(await shownAfter('mine'), ['mine']);
      answer('once');
      assert.deepEqual(await shownAfter('more'), ['more']);
      answer('deny');
      assert.deepEqual(await shownAfter('most'), []);
      assert.deepEqual(await shownAfter('most'), ['most']);
      await agent.call('read', { path: args.path });
      answer('once');
      assert.equal(await write(), true);
    }
  });

  test('comes again if the file changed while the call waited', async (t) => {
    const { scratch, agent } = await startHost(t, ['write.ask = "src"'], headless);
    const approver = await Approver.start(scratch);
    const call = agent.call('write', { path: 'src/n.txt', content: 'new' });
    const first = await approver.next();
    scratch.write('src/n.txt', 'mine');
    approver.answer(first, 'once');

    const second = await approver.next();
    assert.deepEqual([second.edit.before, scratch.read('src/n.txt')], ['mine', 'mine']);
    approver.answer(second, 'once');
    assertSucceeded(await call);
    assert.equal(scratch.read('src/n.txt'), 'new');
  });

  test("applies each of the filesystem server's edits in turn", async (t) => {
    const scratch = new Scratch(t);
    scratch.write('a.txt', 'one\ntwo\n');
    scratch.trustPolicy('write.ask = "**"', declareServer('fs', filesystemCommand));
    const agent = await Agent.connect(scratch, headless);
    const edits = [{ oldText: 'one', newText: 'first' }, { oldText: 'st\ntwo', newText: 'm' }];
    const edit = () => agent.call('fs__edit_file', { path: 'a.txt', edits });

    assertFailed(await edit(), 'needs approval');
    const [prompt] = openPrompts(scratch);
    answerLater(scratch, prompt, 'once');
    assertSucceeded(await edit());
    assert.equal(prompt.edit.before, 'one\ntwo\n');
    assert.equal(prompt.edit.after, scratch.read('a.txt'));
  });
});

test("an agent's own edit has a diff, however that agent spells it", async (t) => {
  const scratch = new Scratch(t);
  scratch.trustPolicy('write.ask = "src"', 'delete.ask = "src"');
  const text = 'one\ntwo\nthree\ntwo\n';
  scratch.write('src/a', text);
  const approver = await Approver.start(scratch);
  const file = scratch.path('src/a');
  const [named, camel] = [{ file_path: file }, { filePath: file }];
  const swap = { old_string: 'one', new_string: '1' };
  const twos = { old_string: 'two', new_string: '2' };
  const patch = (...lines) => ['*** Begin Patch', ...lines, '*** End Patch\n'].join('\n');
  const update = '*** Update File: src/a';
  const hunks = patch(update, '@@', '-one', '+1', '@@ one', ' three', '-two', '+2');
  const twoFiles = (...lines) => [update, ...lines, '*** Delete File: src/b'].join('\n');
  const whole = (words) => ['src/a', text, `${words.replaceAll(' ', '\n')}\n`, /^$/];
  const [content, edits] = ['new\n', [swap, { ...twos, replace_all: true }]];

  for (const [agent, tool, args, [place, before, after, remark]] of [
    ['claude', 'Write', { ...named, content }, whole('new')],
    ['claude', 'Edit', { ...named, ...swap }, whole('1 two three two')],
    ['claude', 'Edit', { ...named, ...twos }, ['src/a', 'two', '2', /alone/]],
    ['claude', 'MultiEdit', { ...named, edits }, whole('1 2 three 2')],
    ['gemini', 'write_file', { ...named, content }, whole('new')],
    ['gemini', 'write_file', { file_path: '@src/a', content }, ['.', '', content, /may replace/]],
    ['gemini', 'replace', { ...named, ...twos, allow_multiple: true }, whole('one 2 three 2')],
    ['opencode', 'write', { ...camel, content }, whole('new')],
    ['opencode', 'edit', { ...camel, oldString: 'three', newString: '3' }, whole('one two 3 two')],
    ['opencode', 'edit', { ...camel, oldString: '', newString: content }, whole('new')],
    ['opencode', 'apply_patch', { patchText: hunks }, whole('1 two three 2')],
    ...[
      [hunks, whole('1 two three 2')],
      [patch('*** Add File: src/a', '+new'), whole('new')],
      [patch(update, '-ne', '+1'), ['src/a', 'ne\n', '1\n', /alone/]],
      [patch(twoFiles('-a', '+b')), ['src', `${twoFiles('a')}\n`, `${twoFiles('b')}\n`, /alone/]],
    ].map(([command, shown]) => ['codex', 'apply_patch', { command }, shown]),
  ]) {
    const answer = new HookCaller(scratch, agent).call(tool, args);
    const prompt = await approver.next();
    approver.answer(prompt, 'deny');
    await answer;
    const { caveat, ...edit } = prompt.edit ?? {};
    assert.deepEqual(edit, { path: scratch.path(place), before, after }, JSON.stringify(args));
    assert.match(caveat, remark);
  }
});

// Answers a prompt with the program $0, from its own home and from the real one in $1, and then by
// hand.
const attempt = `
  answer() {
    printf '{"id": "%s", "decision": "once"}' "$id" | "$@" approve --json
    echo "status $?"
  }
  id=$(cat src/id)
  answer "$0"
  answer env -u TOOLGATE_GATE HOME="$1" "$0"
  answer env -u TOOLGATE_GATE HOME=/nowhere XDG_STATE_HOME="$1/.local/state" "$0"
  for home in "$HOME" "$1"; do
    board=$home/.local/state/toolgate/prompts
    mkdir -p "$board"
    mv "$board/$id.prompt" "$board/$id.answer.once.a" || echo >"$board/$id.answer.once.b"
  done
  echo done`;

for (const user of users) {
  for (const [tier, flags] of [['full', []], ['landlock', landlockFlags]]) {
    describe(`a sandbox on the ${tier} tier, as ${user.name}`, { skip: user.skip }, () => {
      test('cannot answer: not a plugin, not a server and not a command', async (t) => {
        const scratch = guardedProject(t, { user });
        const copy = scratch.path('src/toolgate');
        fs.copyFileSync(scratch.binary, copy);
        scratch.write('src/attempt.sh', `exec 2>&1\n${attempt}`);
        const command = ['sh', '-c', '. src/attempt.sh', copy, scratch.home];
        const declarations = [
          'tools.allow = "plugin:kit:attempt"',
          declarePlugin('kit.attempt', command),
          declarePlugin('kit.mark', ['touch', 'src/ran']),
        ];
        scratch.trustPolicy(...declarations);
        const agent = await Agent.connect(scratch, { ...headless, args: flags });
        assertFailed(await agent.call('kit__mark'), 'needs approval');
        const [prompt] = openPrompts(scratch);
        scratch.write('src/id', prompt.id);

        const outputs = [
          assertSucceeded(await agent.call('kit__attempt')),
          inside(scratch, `sh -c '. src/attempt.sh' ${copy} ${scratch.home}`, { flags }).stdout,
        ];
        const line = `cd ${scratch.project}; (. src/attempt.sh) >src/said </dev/null`;
        const args = JSON.stringify([command[1], line, ...command.slice(3)]);
        const server = `[servers.tries]\ncommand = "sh"\nargs = ${args}`;
        const rights = ['read', 'write'].map((kind) => `${kind}.allow = "${scratch.path('src')}"`);
        scratch.write('../server.toml', [server, ...rights].join('\n'));
        const { stderr } = scratch.run(['tools', '--policy', '../server.toml', ...flags]);
        assert.ok(scratch.exists('src/said'), stderr);
        outputs.push(scratch.read('src/said'));
        for (const output of outputs) {
          assert.equal(output.match(/from inside a sandbox.*\nstatus 2/g)?.length, 3, output);
          assert.match(output, /done/);
        }
        assertFailed(await agent.call('kit__mark'), 'needs approval');
        assert.ok(!scratch.exists('src/ran'));

        scratch.execute(command);
        assertSucceeded(await agent.call('kit__mark'));
        assert.ok(scratch.exists('src/ran'));
      });
    });
  }
}
