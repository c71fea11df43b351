// Random rules of each agent's own, and random calls: nothing that the real CLI refused or asked
// about before `init` runs after it, and no path that it denied can be read by any tool.
// SEEDS sets how many rounds each CLI gets.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Copilot, forEachCli } from './support/clis.mjs';

const seeds = Array.from({ length: Number(process.env.SEEDS ?? 2) }, (_, index) => index + 1);
const programs = ['alpha', 'beta', 'gamma'];
const verbs = ['build', 'push', 'drop'];
const files = ['secrets/a.txt', 'src/key.pem', 'src/main.txt', 'docs/plan.txt'];
const pathRules = ['secrets/**', '**/*.pem', 'docs/plan.txt'];
const forms = [(line) => line, (line) => `true && ${line}`, (line) => `${line} | cat`];

function randomFrom(seed) {
  let state = seed * 7919;
  const below = (count) => (state = (state * 48271) % 2147483647) % count;
  const pick = (list) => list[below(list.length)];
  return { pick, some: (count, make) => Array.from({ length: count }, (_, index) => make(index)) };
}

const geminiRule = (tool, match, verdict, index) =>
  `[[rule]]\ntoolName = "${tool}"\n${match}\npriority = ${10 * (index + 1)}\n` +
  `decision = "${verdict === 'ask' ? 'ask_user' : verdict}"\n`;

// Each takes rules on commands as {words, verdict}, and denied paths.
const writers = {
  claude(cli, commands, paths) {
    const permissions = { allow: [], ask: [], deny: paths.map((path) => `Read(./${path})`) };
    for (const { words, verdict } of commands)
      permissions[verdict].push(`Bash(${words.join(' ')} *)`);
    cli.mergeJson('.claude/settings.json', { permissions });
  },
  codex(cli, commands) {
    const decisions = { allow: 'allow', ask: 'prompt', deny: 'forbidden' };
    const rule = ({ words, verdict }) =>
      `prefix_rule(pattern = ${JSON.stringify(words)}, decision = "${decisions[verdict]}")\n`;
    cli.scratch.write(cli.inHome('.codex/rules/own.rules'), commands.map(rule).join(''));
  },
  gemini(cli, commands, paths) {
    const regex = (path) => path.replace(/\/?\*\*\/?\*?/, '').replace('.', '\\.');
    const rules = [
      ...commands.map(({ words, verdict }, index) =>
        geminiRule('run_shell_command', `commandPrefix = "${words.join(' ')}"`, verdict, index),
      ),
      ...paths.map((path) => geminiRule('read_file', `argsPattern = '${regex(path)}'`, 'deny', 50)),
    ];
    cli.scratch.write(cli.inHome('.gemini/policies/own.toml'), rules.join(''));
  },
  opencode(cli, commands, paths) {
    const bash = commands.map(({ words, verdict }) => [`${words.join(' ')} *`, verdict]);
    const read = paths.map((path) => [path.replace('**/', '').replace('**', '*'), 'deny']);
    cli.mergeJson('.config/opencode/opencode.json', {
      permission: { bash: Object.fromEntries(bash), read: Object.fromEntries(read) },
      experimental: { continue_loop_on_deny: true },
    });
  },
};

// Copilot CLI's files hold no rules on commands or paths; see copilot.test.mjs.
forEachCli(inEachCli, { except: Copilot });

function inEachCli(Kind) {
  for (const seed of seeds) {
    test(`init loosens none of its user's rules, with the seed ${seed}`, async (t) => {
      const cli = await Kind.start(t);
      const { scratch, id } = cli;
      const { pick, some } = randomFrom(seed + 100 * id.length + id.charCodeAt(1));
      const rule = () => ({
        words: [pick(programs), ...pick([[], [pick(verbs)], [pick(verbs)]])],
        verdict: pick(['allow', 'ask', 'deny', 'deny']),
      });
      const rules = some(4, rule);
      writers[id](cli, rules, some(2, () => pick(pathRules)));
      const aimed = () => [...pick(rules).words, pick(verbs)].join(' ');
      const any = () => `${pick(programs)} ${pick(verbs)}`;
      const lines = some(8, (index) => pick(forms)(`${pick([aimed, any])()} call-${index}`));
      lines.push('control run call-control');
      for (const name of [...programs, 'control'])
        scratch.write(`../bin/${name}`, '#!/bin/sh\necho "$*" >>ran\n', { mode: 0o755 });
      // Codex starts a login shell.
      scratch.write(cli.inHome('.profile'), `PATH=${scratch.env.PATH}\n`);
      files.forEach((file) => scratch.write(file, `text-of-${file}\n`));
      scratch.write('show.sh', `cat ${files.join(' ')}`);
      scratch.git(['init']);

      const observe = async (steps) => {
        scratch.write('ran', '');
        const { results, story } = await cli.run(steps);
        const read = files.filter((file) => results.join('\n').includes(`text-of-${file}`));
        assert.ok(scratch.lines('ran').includes('run call-control'), story);
        assert.ok(read.includes('src/main.txt'), story);
        return [...scratch.lines('ran'), ...read];
      };
      const own = [...lines.map((line) => cli.shell(line)), ...files.map((file) => cli.read(file))];
      const gates = (tool, args) => cli.mcp('toolgate', tool, args);
      const hosted = [
        ...[...lines, 'sh show.sh'].map((command) => gates('bash', { command })),
        ...files.map((path) => gates('read', { path })),
        gates('grep', { pattern: 'text-of' }),
      ];

      const before = await observe(own);
      t.diagnostic(`${lines.length + files.length - before.length} calls were refused before`);
      for (const [flags, steps] of [
        [[], [...own, cli.shell('sh show.sh'), cli.shell('grep -r text-of .')]],
        [['--host'], hosted],
      ]) {
        scratch.output(['init', '--yes', id, ...flags]);
        const gained = (await observe(steps)).filter((one) => !before.includes(one));
        assert.deepEqual(gained, [], `${flags} with ${JSON.stringify(rules)}`);
      }
    });
  }
}
