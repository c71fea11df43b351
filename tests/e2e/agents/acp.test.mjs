// `toolgate acp` between an editor on the official SDK and an agent: real ones, and a scripted one
// that uses the editor's files and terminals.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { boardFiles } from '../support/approver.mjs';
import { noSandbox } from '../support/machine.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { AcpEditor } from './support/acp-editor.mjs';
import { Gemini, Opencode } from './support/clis.mjs';

const rules = ['read.deny = "secret.txt"', 'write.ask = "*.md"', 'exec.ask = "mkdir"'];

function prepare(scratch, ...more) {
  scratch.git(['init']);
  scratch.writeUserPolicy(...rules, ...more);
  scratch.write('secret.txt', 'decoy-secret\n');
  scratch.write('notes.txt', 'plain-note\n');
  scratch.write('plan.md', 'one\n');
}

const diffOf = ({ toolCall }) => toolCall.content.find(({ type }) => type === 'diff');

const real = new Map([
  [
    Gemini,
    {
      words: ['gemini', '--acp'],
      edit: (file_path, old_string, new_string) => ({
        name: 'replace',
        args: { file_path, old_string, new_string, instruction: 'Change it.' },
      }),
    },
  ],
  [
    Opencode,
    {
      words: ['opencode', 'acp'],
      edit: (filePath, oldString, newString) => ({
        name: 'edit',
        args: { filePath, oldString, newString },
      }),
    },
  ],
]);

for (const [Kind, { words, edit }] of real) {
  describe(Kind.id, { skip: Kind.skip }, () => {
    async function start(t) {
      const cli = await Kind.start(t);
      const { scratch } = cli;
      prepare(scratch, 'tools.ask = "mcp:given"', '[servers.given]\nwrite.allow = "markers"');
      // So that it also asks by itself.
      const permission = { edit: 'ask', read: 'ask' };
      scratch.output(['init', '--yes', Kind.id]);
      if (Kind === Opencode)
        cli.mergeJson('.config/opencode/opencode.json', {
          permission,
          experimental: { continue_loop_on_deny: true },
        });
      const server = new FixtureServer(scratch, { name: 'given', only: ['mark'] });
      const [command, ...args] = server.command;
      const mcpServers = [{ name: 'given', command, args, env: [] }];
      const editor = await AcpEditor.start(scratch, words, { under: cli.enter, mcpServers });
      const run = async (...steps) => {
        const task = cli.model.task(steps);
        await editor.prompt(task.prompt);
        return [...task.results, editor.stderr].join('\n');
      };
      const change = (from, to) => edit(scratch.path('plan.md'), from, to);
      return { cli, scratch, server, editor, run, change };
    }

    test('a denied read never happens, and an edit asks once, with its diff', async (t) => {
      const { cli, scratch, editor, run, change } = await start(t);
      const reads = ['notes.txt', 'plan.md', 'secret.txt'].map((file) => cli.read(file));
      let story = await run(...reads);
      assert.ok(cli.model.wasTold('plain-note'), story);
      assert.equal(editor.prompts.length, 0);

      editor.answers.push('once');
      story = await run(change('one', 'two'));
      assert.equal(scratch.read('plan.md'), 'two\n', story);
      assert.equal(editor.prompts.length, 1);
      const { oldText, newText } = diffOf(editor.prompts[0]);
      assert.deepEqual([oldText, newText], ['one\n', 'two\n']);

      await run(change('two', 'denied'));
      assert.equal(scratch.read('plan.md'), 'two\n');
      editor.answers.push('session');
      await run(change('two', 'three'));
      story = await run(change('three', 'four'));
      assert.deepEqual([scratch.read('plan.md'), editor.prompts.length], ['four\n', 3], story);
      assert.ok(!cli.model.wasTold('decoy-secret'));

      scratch.output(['undo', '--yes']);
      assert.equal(scratch.read('plan.md'), 'three\n');
    });

    test('a cancelled turn withdraws its prompt', async (t) => {
      const { cli, scratch, editor, change } = await start(t);
      await editor.cancelAtPrompt(
        cli.model.task([cli.read('plan.md'), change('one', 'two')]).prompt,
      );
      assert.equal(scratch.read('plan.md'), 'one\n');
      assert.deepEqual([...boardFiles(scratch, 'prompt'), ...boardFiles(scratch, 'answer')], []);
    });

    test("a command is confined and asks midway, and the editor's server is gated", async (t) => {
      const { cli, scratch, server, editor, run } = await start(t);
      scratch.write('job.sh', 'cat secret.txt notes.txt; echo made >new.md\n');
      editor.answers.push('once', 'once');
      const story = await run(cli.shell('sh job.sh'), cli.mcp('given', 'mark', { label: 'yes' }));
      assert.ok(cli.model.wasTold('plain-note') && !cli.model.wasTold('decoy-secret'), story);
      assert.equal(scratch.read('new.md'), 'made\n');
      await run(cli.mcp('given', 'mark', { label: 'no' }));
      assert.deepEqual(server.marks(), ['yes'], story);
      assert.equal(editor.prompts.length, 3);
      assert.match(editor.prompts[0].toolCall.title, /new\.md/);
    });
  });
}

describe('an agent that works through the editor', { skip: noSandbox }, () => {
  const agent = [
    process.execPath,
    fileURLToPath(new URL('support/acp-agent.mjs', import.meta.url)),
  ];
  const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({
    optionId: kind,
    name: kind,
    kind,
  }));
  const asking = (toolCall) => [
    'session/request_permission',
    { toolCall: { toolCallId: 'a', ...toolCall }, options },
  ];
  const done = [
    'session/update',
    { sessionUpdate: 'tool_call_update', toolCallId: 'a', status: 'completed' },
  ];

  async function start(t, settings) {
    const scratch = new Scratch(t);
    prepare(scratch, 'write.allow = "."');
    const editor = await AcpEditor.start(scratch, agent, settings);
    const turn = async (...steps) => (await editor.prompt(JSON.stringify(steps)))._meta;
    const run = async (...steps) => (await turn(...steps)).outcomes;
    const write = (file, content) => ['fs/write_text_file', { path: scratch.path(file), content }];
    return { scratch, editor, turn, run, write };
  }

  test('files are judged, and an approval ends with its call', async (t) => {
    const { scratch, editor, run, write } = await start(t);
    const read = (file) => ['fs/read_text_file', { path: scratch.path(file) }];
    const [denied, allowed] = await run(read('secret.txt'), read('notes.txt'));
    assert.match(denied, /Denied/);
    assert.deepEqual(
      [allowed.content, editor.reads],
      ['plain-note\n', [scratch.path('notes.txt')]],
    );

    editor.answers.push('once');
    const editing = asking({ kind: 'edit', locations: [{ path: scratch.path('plan.md') }] });
    const [answer] = await run(editing, write('plan.md', 'two'), done, write('plan.md', 'three'));
    assert.equal(answer.outcome.optionId, 'allow_once');
    assert.deepEqual([scratch.read('plan.md'), editor.prompts.length], ['two', 2]);

    editor.answers.push('session');
    await run(write('plan.md', 'four'), write('plan.md', 'five'));
    await editor.newSession();
    await run(write('plan.md', 'six'));
    assert.deepEqual([scratch.read('plan.md'), editor.prompts.length], ['five', 4]);
  });

  test("what the gate cannot tell is the person's to answer, as the agent asks", async (t) => {
    const { editor, run } = await start(t);
    editor.answers.push('allow_always', 'reject_once');
    const unclear = [{ kind: 'switch_mode' }, { kind: 'execute', title: 'ls' }];
    const denied = { kind: 'execute', title: 'cat secret.txt' };
    const answers = await run(...[...unclear, denied].flatMap((call) => [asking(call), done]));
    assert.deepEqual(
      answers.filter(Boolean).map(({ outcome }) => outcome.optionId),
      ['allow_always', 'reject_once', 'reject_once'],
    );
    assert.deepEqual(
      editor.prompts.map((prompt) => prompt.options),
      [options, options],
    );
  });

  test('a terminal is confined, and asks once', async (t) => {
    const { scratch, editor, run } = await start(t);
    scratch.write('job.sh', 'cat secret.txt notes.txt >copy; echo "$A" >>copy');
    const env = [
      { name: 'A', value: "it's" },
      { name: 'XDG_CONFIG_HOME', value: '/none' },
    ];
    await run(['terminal/create', { command: 'sh', args: ['job.sh'], env }]);
    assert.equal(scratch.read('copy'), "plain-note\nit's\n", editor.stderr);

    editor.answers.push('once');
    const command = 'mkdir made';
    await run(
      asking({ kind: 'execute', rawInput: { command } }),
      ['terminal/create', { command }],
      done,
      ['terminal/create', { command: 'mkdir denied' }],
    );
    assert.deepEqual(
      [scratch.exists('made'), scratch.exists('denied')],
      [true, false],
      editor.stderr,
    );
    assert.equal(editor.prompts.length, 2);
  });

  test('an approval covers one write, of the text that was shown', async (t) => {
    const { scratch, editor, run, write } = await start(t);
    const diff = { type: 'diff', path: scratch.path('plan.md'), oldText: 'one', newText: 'shown' };
    editor.answers.push('once', 'deny', 'once');
    await run(asking({ kind: 'edit', content: [diff] }), write('plan.md', 'other'));
    assert.equal(scratch.read('plan.md'), 'one\n');
    const writing = write('plan.md', 'shown\n');
    const edit = asking({ kind: 'edit', content: [diff] });
    const [, first, second] = await run(edit, writing, writing);
    assert.deepEqual([first, editor.prompts.length], [{}, 4]);
    assert.match(second, /denied it/);
  });

  test('Markdown in a call stays text', async (t) => {
    const { editor, run, write } = await start(t);
    await run(write('`[a](b)```.md', '```\n# Safe'));
    const { title, content } = editor.prompts[0].toolCall;
    assert.match(title, /^toolgate: allow ```` .* ````\?$/);
    assert.match(content[0].content.text, /^``````\n[^]*\n``````$/);
  });

  test("a remote server's secrets stay off the command line", async (t) => {
    const headers = [{ name: 'Authorization', value: 'Bearer decoy-token' }];
    const mcpServers = [
      { type: 'sse', name: 'far', url: 'https://far.test/sse?key=decoy-key', headers },
    ];
    const { turn } = await start(t, { mcpServers });
    const [{ args, env }] = (await turn()).servers;
    assert.equal(args[0], 'serve');
    assert.doesNotMatch(args.join(' '), /decoy/);
    assert.deepEqual(
      env.map(({ value }) => value),
      [headers[0].value, mcpServers[0].url],
    );
  });
});
