// Remembered commands, and `suggest` and `replay` on trails that real gates wrote.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { quote } from '../support/host.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { guardedProject } from '../support/sandbox.mjs';
import { declareServer, filesystemCommand, wrapServer } from '../support/servers.mjs';

const write = (path, content = 'text') => ['write', { path, content }];
const bash = (command) => ['bash', { command }];

// Makes the calls in one session. Each is [answer, tool, arguments]; the answer may go unused.
async function work(scratch, calls, args = [], cwd = '.') {
  const agent = await Agent.connect(scratch, { args, cwd });
  const content = {};
  agent.willAnswer(...calls.map(() => ({ action: 'accept', content })));
  for (const [decision, tool, input] of calls) {
    content.decision = decision;
    await agent.call(tool, input);
  }
  await agent.client.close();
  return agent.prompts.length;
}

const approved = (...calls) => calls.map((call) => ['once', ...call]);
const denied = (...calls) => calls.map((call) => ['deny', ...call]);
const project = (t, ...policy) => guardedProject(t, { policy: ['builtins = true', ...policy] });

function rulesOf({ rules }) {
  return rules.map(({ agent, server, section, list, pattern, prompts }) =>
    [agent, server, `${section}.${list}`, pattern, prompts]
      .filter((part) => part !== null)
      .join(' '),
  );
}

function applyAndReplay(scratch) {
  const suggested = scratch.report(['suggest', '--apply']);
  scratch.output(['trust']);
  return { suggested, ...scratch.report(['replay', 'toolgate.toml']).summary };
}

function replayUnder(scratch, ...policy) {
  scratch.write('../draft.toml', policy.join('\n'));
  return scratch.report(['replay', '../draft.toml']);
}

const changesOf = ({ changes }) =>
  changes.map(({ before, after, kind, calls }) => `${calls} ${kind} ${before}>${after}`);

describe('always', needsSandbox, () => {
  test('covers no destructive form that its prompt did not show', async (t) => {
    const scratch = project(t, 'write.allow = "**"');
    scratch.git(['init', '--bare', '.git/origin']);
    scratch.git(['remote', 'add', 'origin', '.git/origin']);
    const always = (...lines) => lines.map((line) => ['always', ...bash(line)]);
    const pushed = () => scratch.git(['ls-remote', 'origin']).match(/(?<=heads\/).*/g);
    assert.equal(await work(scratch, always('git checkout -b x', 'git push origin x')), 2);
    assert.equal(await work(scratch, denied(bash('git checkout -b y && git push origin y'))), 0);

    scratch.write('src/notes.txt', 'not committed');
    const destructive = ['git checkout -- .', 'git push --delete origin x'];
    assert.equal(await work(scratch, denied(...destructive.map(bash))), 2);
    assert.deepEqual([scratch.read('src/notes.txt'), pushed()], ['not committed', ['x', 'y']]);

    assert.equal(await work(scratch, always(...destructive, destructive[0])), 2);
    assert.equal(await work(scratch, denied(bash('git push --delete origin y'))), 1);
    assert.deepEqual([scratch.read('src/notes.txt'), pushed()], ['first\n', ['y']]);
  });
});

describe('suggest', needsSandbox, () => {
  test('names files, and a folder only with several approvals and no denial', async (t) => {
    const scratch = project(t);
    const several = (folder) => ['a', 'b', 'c'].map((name) => write(`${folder}/${name}`));
    await work(scratch, [
      ...approved(
        ...several('src'),
        ...several('lib'),
        ...several('.'),
        write('doc/a'),
        write('doc/a'),
      ),
      ...denied(write('lib/deep/key')),
    ]);

    assert.deepEqual(
      rulesOf(scratch.report(['suggest'])),
      ['a 1', 'b 1', 'c 1', 'doc/a 2', 'lib/a 1', 'lib/b 1', 'lib/c 1', 'src 3'].map(
        (rest) => `write.allow ./${rest}`,
      ),
    );
    assert.match(
      scratch.output(['suggest']),
      /^\[write\]\nallow = \[\n[^]*^ {2}"\.\/src", {2}# 3 prompts$/m,
    );

    assert.equal(applyAndReplay(scratch).changed, 11);
    assert.deepEqual(scratch.report(['suggest']).rules, []);
    const agent = await Agent.connect(scratch);
    assertSucceeded(await agent.call(...write('src/new')));
    assertFailed(await agent.call(...write('lib/deep/key')));
    assert.deepEqual([agent.prompts.length, scratch.exists('lib/deep/key')], [1, false]);
  });

  test('names command prefixes, or exact words where a prefix was also denied', async (t) => {
    const scratch = project(t);
    await work(scratch, [
      ...approved(bash('git status -s'), bash('git status'), bash('git tag one')),
      ...approved(bash('git branch one'), bash('perl -e 1')),
      ...denied(bash('git status && git tag two'), bash('git --no-pager branch two')),
    ]);
    assert.deepEqual(rulesOf(scratch.report(['suggest'])), [
      'exec.allow git branch one $ 1',
      'exec.allow git status 2',
      'exec.allow git tag one $ 1',
      'exec.allow perl -e 1 $ 1',
    ]);
  });

  test('names exact words where the prefix would allow a destructive form', async (t) => {
    const scratch = project(t);
    const lines = ['git checkout -b x', 'git push', 'git stash list', 'git reset --hard'];
    await work(scratch, approved(...lines.map(bash)));
    assert.deepEqual(rulesOf(applyAndReplay(scratch).suggested), [
      'exec.allow git checkout -b x $ 1',
      'exec.allow git push $ 1',
      'exec.allow git reset --hard $ 1',
      'exec.allow git stash list 1',
    ]);
    for (const line of ['git checkout -- .', 'git push --delete origin x', 'git reset --hard @~'])
      assert.equal(scratch.run(['check', '--exec', line]).status, 3, line);
  });

  test('makes no rule of a commit message', async (t) => {
    const scratch = project(t, 'write.allow = "."');
    const lines = ["git commit --allow-empty -m 'Mend it'", 'git commit --allow-empty -qm Next'];
    await work(scratch, approved(...[...lines, 'make all'].map(bash)));
    const allowed = ['exec.allow git commit 2', 'exec.allow make all 1'];
    assert.deepEqual(rulesOf(scratch.report(['suggest'])), allowed);

    await work(scratch, denied(bash('git commit --amend')));
    const suggested = scratch.report(['suggest']);
    assert.deepEqual(rulesOf(suggested), ['exec.allow make all 1']);
    assert.ok(suggested.no_rule.length === 2 && /message/.test(suggested.no_rule[0].reason));
  });

  test('names variables, and gives no folder away for a part of it', async (t) => {
    const scratch = project(t, 'exec.allow = "find"');
    scratch.write('out/a.tmp', '');
    await work(scratch, [
      ...approved(bash('MINE=1 ls'), bash('OTHER=1 ls'), bash('find out -name "*.tmp" -delete')),
      ...denied(bash('OTHER=2 ls')),
    ]);
    const { suggested, ...summary } = applyAndReplay(scratch);
    assert.deepEqual(rulesOf(suggested), ['exec.env MINE 1']);
    assert.match(suggested.no_rule[0].reason, /all that is in the folder/);
    assert.deepEqual([summary.changed, summary.not_replayed], [1, 0]);
  });

  test('heeds a denial whose line was too long for its record', async (t) => {
    const scratch = project(t);
    const long = bash(`git --no-pager tag two ${'x'.repeat(9000)}`);
    await work(scratch, [...approved(bash('git tag one')), ...denied(long)]);
    assert.deepEqual(rulesOf(scratch.report(['suggest'])), ['exec.allow git tag one $ 1']);
  });

  test('keeps to the server or the agent, and counts remembered answers apart', async (t) => {
    const scratch = project(t, declareServer('fs', filesystemCommand), 'write.allow = "src"');
    const read = ['fs__list_directory', { path: '.' }];
    await work(
      scratch,
      [['session', ...read], ['once', ...read], ...approved(write('a'))],
      ['--agent', 'codex'],
    );
    await work(scratch, denied(write('a')), ['--agent', 'claude']);

    const suggested = scratch.report(['suggest']);
    assert.deepEqual(rulesOf(suggested), [
      'codex tools.allow mcp:fs:list_directory 1',
      'codex write.allow ./a 1',
    ]);
    assert.equal(suggested.rules[0].calls, 2);
    assert.deepEqual(scratch.report(['suggest', '--agent', 'claude']).rules, []);
  });

  test('names a host for the server that asked for it', async (t) => {
    const fetcher = [declareServer('fs', filesystemCommand), 'default = "allow"'];
    const scratch = project(t, ...fetcher, 'effects.list_allowed_directories = { net = "to" }');
    await work(
      scratch,
      approved(['fs__list_allowed_directories', { to: 'https://a.example.test/?token=decoy' }]),
    );
    const { suggested, approved_but_asking, not_replayed } = applyAndReplay(scratch);
    assert.deepEqual(rulesOf(suggested), ['fs net.allow a.example.test:443 1']);
    assert.deepEqual([approved_but_asking, not_replayed], [0, 0]);
  });

  test('makes an exception where a rule asked, and explains what has no rule', async (t) => {
    const scratch = project(t, '[write]', 'allow = "src"', 'ask = "*.lock"  # Careful.');
    scratch.writeUserPolicy('write.ask = "*.sql"');
    await work(scratch, [
      ...approved(
        write('src/a.lock'),
        write('b.lock'),
        write('c.sql'),
        write('.envrc'),
        write('d'),
      ),
      ...approved(bash('eval true'), ['bash', { command: 'true', needs: { unsandboxed: true } }]),
      ...approved(bash('echo 1 | perl'), ['list', { path: '~' }]),
      ...denied(write('d')),
    ]);
    const { suggested, approved_but_asking, denied_but_allowed } = applyAndReplay(scratch);

    assert.deepEqual(rulesOf(suggested), [
      'write.allow ./b.lock 1',
      'write.ask !./b.lock 1',
      'write.ask !./src/a.lock 1',
    ]);
    const reasons = suggested.no_rule
      .map(({ target, reason }) => `${target}: ${reason}`)
      .join('\n');
    for (const expected of [
      /c\.sql: the rule at .*policy\.toml:1 asks.*"!\.\/c\.sql"/,
      /\.envrc: it asks every time: protected/,
      /project\/d: .*was denied/,
      /eval true: it asks every time/,
      /outside the sandbox\): it asks every time/,
      /perl: it asks every time/,
      /home: .*all that is below it/,
    ]) {
      assert.match(reasons, expected);
    }
    assert.deepEqual([approved_but_asking, denied_but_allowed], [7, 0]);
    assert.match(scratch.read('toolgate.toml'), /# Careful\./);
  });

  test('does not lift what a default denied', async (t) => {
    const scratch = project(t);
    await work(scratch, approved(write('src/a'), write('src/b'), write('src/c')));
    scratch.write('../strict.toml', 'builtins = true\nwrite.default = "deny"');
    await work(scratch, approved(write('src/d')), ['--policy', '../strict.toml']);
    const { changed, denied_but_allowed } = applyAndReplay(scratch);
    assert.deepEqual([changed, denied_but_allowed], [4, 0]);
  });

  test('keeps odd names literal in globs, TOML and the terminal', async (t) => {
    const scratch = project(t);
    const names = [
      '*',
      '[ab]',
      '{a,b}',
      '${x}',
      'end ',
      '!a',
      'q"\\',
      'a\n[exec]',
      '\x1b[2J\x7f',
      '\u202eb\u{e0041}',
    ];
    await work(
      scratch,
      approved(
        ...names.map((name) => write(name)),
        bash(`git tag ${quote('\x1b*')}; ${quote('a*')}`),
      ),
    );

    assert.match(scratch.output(['suggest']), /^[\n -~]*$/);
    const { approved_but_asking, not_replayed } = applyAndReplay(scratch);
    assert.deepEqual([approved_but_asking, not_replayed], [0, 0]);
    for (const name of names) assert.equal(scratch.run(['check', '--write', name]).status, 0, name);
    assert.equal(scratch.run(['check', '--write', 'a']).status, 3);
    assert.equal(scratch.run(['check', '--exec', 'ab']).status, 3);
  });

  test('merges into a file however its tables are spelled', async (t) => {
    const scratch = project(t);
    await work(scratch, approved(write('a')));
    await work(scratch, approved(write('b')), ['--agent', 'codex']);
    for (const layout of [
      '',
      '[write] # Kept.\n[agents.codex]\nread.ask = "x"',
      '\ufeff[write]\r\nallow = [\r\n  "é", # Kept ].\r\n  \'x\' # Kept.\r\n]\r\n',
      'write.default = "ask" # Kept.\n[agents]\ncodex.write.ask = ["x"]\n',
      'write = { deny = "é", allow = """x""" } # Kept.\nagents = { codex = {} }',
      'write.allow = [] # Kept.\n[agents.codex.write]\nallow = ["x", "y",]',
    ]) {
      scratch.write('../other.toml', layout, { mode: 0o640 });
      const policy = ['--policy', '../other.toml'];
      const merged = scratch.output(['suggest', '--merged', ...policy]);
      assert.equal(scratch.read('../other.toml'), layout);
      scratch.output(['suggest', '--apply', ...policy]);

      assert.equal(scratch.read('../other.toml').trimEnd(), merged.trimEnd());
      assert.equal(merged.split('# Kept').length, layout.split('# Kept').length, merged);
      assert.equal(fs.statSync(scratch.path('../other.toml')).mode & 0o777, 0o640);
      assert.equal(scratch.report(['replay', '../other.toml']).summary.changed, 2, merged);
    }
  });

  test('changes the file only with --apply, and leaves trusting it to the user', async (t) => {
    const scratch = project(t, '[write]');
    await work(scratch, approved(write('a')));
    const before = scratch.read('toolgate.toml');

    const appended = scratch.execute(['sh', '-c', '"$0" suggest >> toolgate.toml', scratch.binary]);
    assert.equal(appended.status, 2);
    assert.match(appended.stderr, /use --apply/);
    assert.equal(scratch.read('toolgate.toml'), before);

    scratch.write('toolgate.toml', `${before}\n# Not reviewed.`);
    assert.match(scratch.run(['suggest', '--apply']).stderr, /not trusted; review it/);
    assert.doesNotMatch(scratch.read('toolgate.toml'), /allow/);

    scratch.output(['trust']);
    assert.match(scratch.output(['suggest', '--apply']), /toolgate trust/);
    assert.equal(scratch.run(['check', '--write', 'a']).status, 3);
    scratch.output(['trust']);
    assert.equal(scratch.run(['check', '--write', 'a']).status, 0);
  });

  test('writes through a link only to a file in the project', async (t) => {
    const scratch = project(t);
    await work(scratch, approved(write('a')));
    const before = scratch.read('toolgate.toml');
    const applyThrough = (target) => {
      fs.unlinkSync(scratch.path('toolgate.toml'));
      fs.symlinkSync(target, scratch.path('toolgate.toml'));
      scratch.output(['trust']);
      const result = scratch.run(['suggest', '--apply']);
      assert.equal(fs.readlinkSync(scratch.path('toolgate.toml')), target);
      return result;
    };

    const userPolicy = '../home/.config/toolgate/policy.toml';
    scratch.writeUserPolicy(before);
    const outward = applyThrough(userPolicy);
    assert.equal(outward.status, 2);
    assert.match(outward.stderr, /leads out of the project/);
    assert.equal(scratch.read(userPolicy), before);

    const dangling = applyThrough('shared.toml');
    assert.equal(dangling.status, 2);
    assert.match(dangling.stderr, /leads to no file/);
    assert.ok(!scratch.exists('shared.toml'));

    scratch.write('shared.toml', before);
    assert.equal(applyThrough('shared.toml').status, 0);
    assert.match(scratch.read('shared.toml'), /"\.\/a"/);
  });

  test("makes the user's policy where there is no project, also behind a link", async (t) => {
    const scratch = project(t);
    scratch.writeUserPolicy('builtins = true');
    await work(scratch, approved(write('notes/a')), [], '../home');
    scratch.remove('../home/.config');
    scratch.makeFolder('../dotfiles');
    fs.symlinkSync('../dotfiles', scratch.path('../home/.config'));

    scratch.output(['suggest', '--apply'], { cwd: '../home' });
    assert.match(scratch.read('../dotfiles/toolgate/policy.toml'), /notes\/a/);
  });

  test('says that `>` emptied the policy, and where its text still is', (t) => {
    const scratch = project(t);
    const before = scratch.read('toolgate.toml');
    const redirect = (rest) =>
      scratch.execute(['sh', '-c', `"$0" suggest --merged ${rest}`, scratch.binary]);
    assert.equal(redirect('> ../draft.toml').status, 0);
    assert.equal(scratch.read('../draft.toml').trimEnd(), before);

    const { status, stderr } = redirect('> toolgate.toml');
    assert.deepEqual([status, scratch.read('toolgate.toml')], [2, '']);
    assert.match(stderr, /emptied toolgate\.toml.*`toolgate trust --dry-run`/);
    assert.doesNotMatch(stderr, /`toolgate trust`/);
    const shown = scratch.output(['trust', '--dry-run']).match(/(?<=^- ).*/gm);
    assert.equal(shown.join('\n'), before);

    assert.match(
      redirect('--policy ../draft.toml > ../draft.toml').stderr,
      /emptied \S*draft\.toml.*no copy/,
    );
  });
});

describe('replay', needsSandbox, () => {
  test("groups the changes of this project's calls, each under its own agent", async (t) => {
    const scratch = project(t);
    const read = ['read', { path: 'src/notes.txt' }];
    await work(scratch, [
      ...approved(write('a'), write('a'), read, ['read', { path: '.env' }]),
      ...denied(write('a')),
    ]);
    await work(scratch, approved(read), ['--agent', 'codex']);
    scratch.write('../elsewhere/policy.toml', 'builtins = true');
    await work(scratch, approved(write('a')), [
      '--project',
      '../elsewhere',
      '--policy',
      '../elsewhere/policy.toml',
    ]);

    const report = replayUnder(scratch, 'write.allow = "a"', 'agents.codex.read.deny = "src"');
    assert.deepEqual(changesOf(report), [
      '1 read allow>deny',
      '3 write ask>allow',
      '1 read deny>allow',
    ]);
    assert.deepEqual(report.summary, {
      calls: 6,
      changed: 5,
      not_replayed: 0,
      approved_but_asking: 0,
      denied_but_allowed: 2,
    });
    assert.match(
      scratch.output(['replay', '../draft.toml']),
      /^3 +ask +-> +allow +\S*draft\.toml:1 +builtin::write write a, 1 denied/m,
    );
    assert.deepEqual(scratch.report(['replay', 'toolgate.toml']).changes, []);
    assert.equal(scratch.report(['replay', '../draft.toml', '--agent', 'codex']).summary.calls, 1);
  });

  test('sees the files as they were', async (t) => {
    const scratch = project(
      t,
      'delete.allow = "."',
      'write.allow = "."',
      'exec.allow = ["rm", "mv"]',
    );
    for (const file of ['old/deep/a.pem', 'b.pem', 'from/c.pem', 'd.txt']) scratch.write(file, '');
    const calls = [
      ['delete', { path: 'old' }],
      bash('rm *.pem'),
      bash('mv from to'),
      bash('rm *.txt'),
    ];
    assert.equal(await work(scratch, approved(...calls)), 0);
    assert.ok(!scratch.exists('old') && !scratch.exists('b.pem') && scratch.exists('to/c.pem'));
    scratch.write('later.txt', '');

    const policy = scratch.read('toolgate.toml');
    const report = replayUnder(scratch, policy, 'delete.deny = ["*.pem", "later.txt"]');
    assert.deepEqual(report.not_replayed, []);
    assert.deepEqual(
      report.changes.map(({ target }) => target).sort(),
      ['b.pem', 'from/c.pem', 'old/deep/a.pem'].map((file) => scratch.path(file)),
    );
  });

  test('says which calls the records are not enough for', async (t) => {
    const scratch = project(t, 'delete.allow = "."', declareServer('fs', filesystemCommand));
    scratch.env.DECOY_TOKEN = 'decoy-token-1';
    scratch.makeFolder('many');
    for (let i = 0; i <= 1000; i++) fs.writeFileSync(scratch.path(`many/${i}`), '');
    const long = 'x'.repeat(9000);
    await work(scratch, [
      ...approved(
        write('long', long),
        bash(`git tag -l ${long}`),
        bash('git tag -l decoy-token-1'),
      ),
      ...approved(['delete', { path: 'many' }], ['fs__list_directory', { path: '.' }]),
    ]);
    const skipped = (report) =>
      report.not_replayed
        .map(({ calls, identity, reason }) => `${calls} ${identity}: ${reason}`)
        .join('\n');

    const open = ['write.default = "allow"', 'exec.default = "allow"'];
    const report = replayUnder(scratch, ...open);
    assert.deepEqual(changesOf(report), ['1 write ask>allow']);
    assert.match(
      skipped(report),
      /^2 builtin::bash: .*leaves out.*\n1 builtin::delete: .*1000.*\n1 mcp:fs:.*servers\.fs.*$/,
    );
    const rule = [
      '[[rule]]',
      'tool = "builtin::write"',
      'when = { content = "x*" }',
      'verdict = "deny"',
    ];
    assert.match(skipped(replayUnder(scratch, ...open, ...rule)), /builtin::write: a rule tests/);
    assert.doesNotMatch(scratch.output(['suggest']), /decoy-token|masked"|git tag/);
  });

  test("knows a wrapped server's preset, paths and flags, but not its variables", async (t) => {
    const scratch = project(t);
    const flags = ['--write', 'src', '--env', 'SETTING=decoy-setting'];
    const put = (path) => ['write_file', { path, content: '' }];
    await work(
      scratch,
      approved(put('src/a'), put('b'), ['list_directory', { path: '../outside' }]),
      wrapServer('fs', [...filesystemCommand, '../outside'], ...flags),
    );
    assert.doesNotMatch(scratch.output(['log', '--json']), /decoy-setting/);

    const { changes, summary } = replayUnder(scratch, 'tools.allow = "mcp:fs"');
    assert.deepEqual(
      changes.map(({ identity }) => identity),
      ['mcp:fs:list_directory', 'mcp:fs:write_file'],
    );
    assert.deepEqual(
      [summary.changed, summary.approved_but_asking, summary.not_replayed],
      [2, 1, 0],
    );
  });

  test('refuses a file that is missing or broken', (t) => {
    const scratch = project(t);
    scratch.write('broken.toml', 'write.alow = "a"');
    for (const [file, message] of [
      ['absent.toml', /no such file/],
      ['broken.toml', /broken\.toml:1:7: unknown key/],
    ]) {
      const { status, stdout, stderr } = scratch.run(['replay', file]);
      assert.deepEqual([status, stdout], [2, '']);
      assert.match(stderr, message);
    }
  });
});

describe('on random work, the rules allow approved calls and no denied one', needsSandbox, () => {
  const files = ['', 'src/', 'src/gen/', 'lib/'].flatMap((folder) =>
    ['a', 'b', 'c', 'd.lock', '*'].map((name) => folder + name),
  );
  const commands = [
    ...[
      'git tag -l a',
      'git tag -l b',
      'git --no-pager tag -l c',
      'git status',
      'git status -s',
      'perl -e 1',
      'perl -e 2',
    ],
    ...['touch src/t', 'touch lib/t', 'rm -f src/r', 'rm -f lib/r'],
  ];
  const policies = [
    '',
    '[write]\nask = "*.lock"\nallow = ["lib"]',
    'exec.ask = "git tag"\nwrite.deny = "src/gen/a"',
  ];

  for (let seed = 1; seed <= 6; seed++) {
    // Only someone who wavers between answers may be asked again.
    const wavers = seed > 3;
    test(`seed ${seed}`, async (t) => {
      let state = seed * 7919;
      const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
      const pick = (list) => list[below(list.length)];
      const disliked = new Set([...files, ...commands].filter(() => below(5) === 0));
      const scratch = project(t, policies[seed % policies.length]);
      for (const args of [[], ['--agent', 'codex']]) {
        const calls = Array.from({ length: 30 }, () => {
          const isWrite = below(3) > 0;
          const parts = isWrite ? [pick(files)] : [pick(commands), pick(commands)].slice(below(2));
          const refuses = wavers ? below(4) === 0 : parts.some((part) => disliked.has(part));
          return [
            refuses ? 'deny' : 'once',
            ...(isWrite ? write(parts[0]) : bash(parts.join(' && '))),
          ];
        });
        await work(scratch, calls, args);
      }
      const { suggested, ...summary } = applyAndReplay(scratch);

      assert.ok(suggested.prompts > 0);
      assert.deepEqual([summary.denied_but_allowed, summary.not_replayed], [0, 0]);
      const unsaved = suggested.no_rule.reduce((sum, { calls }) => sum + calls, 0);
      assert.ok(summary.approved_but_asking <= unsaved);
      if (!wavers) assert.deepEqual(suggested.no_rule, []);

      // `check` knows nothing of records.
      const records = scratch.log().filter(({ verdict }) => verdict !== 'allow');
      assert.ok(records.some(({ approval }) => approval === 'deny'));
      for (const { identity, arguments: input, agent, approval } of records) {
        if (wavers && approval === 'once') continue;
        const { status } = scratch.run([
          'check',
          identity,
          JSON.stringify(input),
          ...(agent ? ['--agent', agent] : []),
        ]);
        assert.equal(status === 0, approval === 'once', JSON.stringify(input));
      }
    });
  }
});
