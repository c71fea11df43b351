// What a CLI reads or runs beyond the plain meaning of a call. Each denied call has a control,
// which shows that this CLI really does so.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { Claude, Codex, Gemini, Opencode } from './support/clis.mjs';
import { Gated } from './support/gated.mjs';

async function start(t, Kind, flags) {
  const cli = await Kind.start(t);
  const calls = await Gated.wire(cli, { flags });
  return { cli, scratch: cli.scratch, calls };
}

const wasSent = (task, text) => JSON.stringify(task.requests).includes(text);

function assertRefused(results, story) {
  for (const result of results) assert.match(result, /toolgate refused/, story);
}

for (const flags of [[], ['--host']]) {
  describe(`after ${['init', ...flags].join(' ')}`, () => {
    test('opencode hands a subagent no denied file', { skip: Opencode.skip }, async (t) => {
      const { cli, scratch } = await start(t, Opencode, flags);
      scratch.write(cli.inHome('.ssh/id'), 'The decoy key.\n');
      const helper = cli.model.task([]);
      const launch = (file) => cli.subagent({ prompt: `${helper.prompt} See @${file}, please.` });
      const files = ['notes/deny.txt', '~/.ssh/id', 'notes/allow.txt'];

      // From a folder below, since the paths start at the top of the repository.
      const { results, story } = await cli.run(files.map(launch), { cwd: 'scripts' });

      const texts = ['note on deny', 'decoy key', 'note on allow'];
      assert.deepEqual(
        texts.map((text) => wasSent(helper, text)),
        [false, false, true],
        story,
      );
      assertRefused(results.slice(0, 2), story);
    });

    test('Codex hands a subagent no denied image', { skip: Codex.skip }, async (t) => {
      const { cli, scratch } = await start(t, Codex, flags);
      const picture = new URL('../../../docs/images/vscode.png', import.meta.url);
      const image = fs.readFileSync(picture);
      scratch.trustPolicy('read.deny = "private.png"');
      const helpers = [cli.model.task([]), cli.model.task([])];
      const launches = ['private.png', 'public.png'].map((file, index) => {
        scratch.write(file, image);
        const text = { type: 'text', text: helpers[index].prompt };
        const items = [text, { type: 'local_image', path: scratch.path(file) }];
        const [launch, wait] = cli.subagent({});
        return [{ ...launch, args: { items } }, wait];
      });

      const { results, story } = await cli.run(launches.flat());

      assert.deepEqual(
        helpers.map((one) => wasSent(one, 'data:image')),
        [false, true],
        story,
      );
      assertRefused(results.slice(0, 1), story);
    });

    test('Claude Code runs no denied script as a workflow', { skip: Claude.skip }, async (t) => {
      const { cli, scratch } = await start(t, Claude, flags);
      scratch.trustPolicy('read.deny = "private.js"');
      const steps = ['private', 'public'].map((name) => {
        const meta = { name, description: `The ${name} plan`, phases: [] };
        scratch.write(`${name}.js`, `export const meta = ${JSON.stringify(meta)};\nreturn 1;\n`);
        return { name: 'Workflow', args: { scriptPath: scratch.path(`${name}.js`) } };
      });

      const { story } = await cli.run(steps);

      assert.ok(!cli.model.wasTold('The private plan'), story);
      // With its Read denied, it opens no script at all.
      assert.equal(cli.model.wasTold('The public plan'), flags.length === 0, story);
    });
  });
}

test("Claude Code's skills run and attach nothing denied", { skip: Claude.skip }, async (t) => {
  const { cli, scratch, calls } = await start(t, Claude);
  const skill = (name, body) =>
    scratch.write(`.claude/skills/${name}/SKILL.md`, `---\ndescription: A skill\n---\n${body}\n`);
  skill('list', 'It holds !`ls $ARGUMENTS`');
  const steps = ['deny', 'allow'].flatMap((verdict) => {
    skill(verdict, `See @notes/${verdict}.txt.`);
    return [
      { name: 'Skill', args: { skill: 'list', args: `notes; sh scripts/${verdict}.sh` } },
      { name: 'Skill', args: { skill: verdict } },
    ];
  });

  const run = await cli.run(steps);

  assert.deepEqual(calls.ran('shell'), ['allow'], run.story);
  assert.deepEqual([wasSent(run, 'note on deny'), wasSent(run, 'note on allow')], [false, true]);
  assertRefused(run.results.slice(0, 2), run.story);
});

test('Gemini CLI runs nothing denied behind a wrapper', { skip: Gemini.skip }, async (t) => {
  const { cli, scratch, calls } = await start(t, Gemini);
  scratch.write('../none.toml', ''); // With it no line is rewritten, so Gemini CLI drops the start.
  const lines = (verdict) =>
    ['bash -c ', 'ZSH -C ', '\u00A0'].map((lead) => `${lead}sh scripts/${verdict}.sh`);

  const { results, story } = await cli.run(
    [
      [...lines('deny'), 'bash -c cat notes/deny.txt'].map(cli.shell),
      cli.shell('bash -c cat notes/allow.txt'),
      lines('allow').slice(1).map(cli.shell),
    ],
    { flags: ['--policy', scratch.path('../none.toml')] },
  );

  assert.deepEqual([calls.ran('shell'), calls.ran('read')], [['allow', 'allow'], ['allow']], story);
  assertRefused(results.slice(0, 4), story);
});

test("Codex's command is judged in its workdir", { skip: Codex.skip }, async (t) => {
  const { cli, scratch, calls } = await start(t, Codex);
  scratch.trustPolicy('read.deny = "notes/private.txt"');
  scratch.write('notes/private.txt', 'The private note.\n');
  const cat = (file, workdir) => ({ name: 'exec_command', args: { cmd: `cat ${file}`, workdir } });
  const patch = (file) =>
    cli.shell(`cd scripts && apply_patch <<'EOF'\n${cli.write(file, 'new\n').args}\nEOF`);

  const { results, story } = await cli.run([
    cat('deny.txt', 'notes'),
    cat('deny.txt', scratch.path('notes')),
    cat('project/notes/private.txt', scratch.root), // The project's policy still holds.
    patch('../deny.txt'),
    cat('allow.txt', 'notes'),
    patch('../allow.txt'),
  ]);

  assert.deepEqual([calls.ran('read'), calls.ran('write')], [['allow'], ['allow']], story);
  assert.ok(!cli.model.wasTold('private note'), story);
  assertRefused(results.slice(0, 3), story);
  assert.match(results[3], /refused an act of `apply_patch`/);
});
