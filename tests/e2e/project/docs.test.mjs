// The docs against the binary and the tree: policies, JSON, names of commands and options, links.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import {
  anchorsOf,
  blocksOf,
  linksOf,
  pageNamed,
  pages,
  projectPages,
  spansOf,
} from '../support/docs.mjs';
import { commandsIn, schemaProblems, withManual } from '../support/manual.mjs';
import { repository, Scratch } from '../support/scratch.mjs';

// By path, such as "pins accept". The program's own is "".
function commandsOf(scratch, words = [], found = new Map()) {
  const help = scratch.output([...words, '--help']);
  const below = commandsIn(help);
  found.set(words.join(' '), {
    flags: [...help.matchAll(/^ {2}(?:-\w,)?(--[a-z-]+)/gm)].map(([, flag]) => flag),
    example: /Example:\n +(.*)/.exec(help)?.[1],
    hasCommands: below.length > 0,
    takesProgram: help.split('\n')[0].includes('after --'),
  });
  for (const name of below) commandsOf(scratch, [...words, name], found);
  return found;
}

let known;
const commands = (t) => (known ??= commandsOf(new Scratch(t)));

test('each policy loads, and fits the schema', (t) => {
  const { scratch, share } = withManual(t);
  const policies = blocksOf('toml');
  assert.ok(policies.length > 10);
  const problems = schemaProblems(
    scratch,
    share,
    policies.map(({ body }) => body),
  );
  for (const [index, { body, place }] of policies.entries()) {
    scratch.write('draft.toml', body);
    const { status, stderr } = scratch.run(['lint', '--strict', '--policy', 'draft.toml']);
    assert.equal(status, 0, `${place}: ${stderr}`);
    assert.equal(problems[index], '', `${place}: ${problems[index]}`);
  }
});

test('each JSON block parses, as one value or as one a line', () => {
  assert.ok(blocksOf('json').length > 0);
  for (const { body, place } of blocksOf('json')) {
    for (const value of body.split(/\n(?=\{)/)) assert.doesNotThrow(() => JSON.parse(value), place);
  }
});

test('no block escapes these checks for want of a language', () => {
  const languages = ['json', 'lua', 'nginx', 'sh', 'text', 'toml'];
  const blocks = pages.flatMap((page) => page.blocks);
  assert.deepEqual(
    blocks.filter(({ language }) => !languages.includes(language)),
    [],
  );
});

// What is wrong with words such as `pins accept --json`.
function mistakeIn(mention, all) {
  const words = mention.split(/[ [\]]+/);
  let name = '';
  while (all.get(name).hasCommands && /^[a-z]/.test(words[0] ?? '')) {
    name = `${name} ${words.shift()}`.trim();
    if (!all.has(name)) return `there is no command "${name}"`;
  }
  for (const word of words) {
    if (word === '--') return all.get(name).takesProgram ? '' : 'it takes no program';
    if (word.startsWith('--') && !all.get(name).flags.includes(word)) return `it has no ${word}`;
  }
  return '';
}

test('each mention of a command names a real one, and real options', (t) => {
  const all = commands(t);
  const isShort = (span) => all.has(/^([a-z][a-z ]*?) \[?--/.exec(span)?.[1]); // `init --undo`
  const mentions = pages.flatMap((page) =>
    spansOf(page)
      .filter((span) => span.startsWith('toolgate ') || isShort(span))
      .map((span) => [page.name, span, mistakeIn(span.replace(/^toolgate /, ''), all)]),
  );
  assert.ok(mentions.length > 50);
  assert.deepEqual(
    mentions.filter(([, , mistake]) => mistake),
    [],
  );
});

test("each option is in the command's part of commands.md, or in what that links", (t) => {
  const page = pageNamed('docs/reference/commands.md');
  const [forAll, ...sections] = page.text.split(/^## /m);
  const missing = [];
  for (const [name, { flags }] of commands(t)) {
    const [word] = name.split(' ');
    const own = [
      ...sections.filter((section) => section.split('\n')[0].split(', ').includes(word)),
      ...(page.text.match(new RegExp(`^\\| \\[[^\\]]*\`${word}[ \`].*`, 'gm')) ?? []),
    ].join('\n');
    assert.ok(own || !name, `commands.md has nothing on ${name}`);
    const linked = linksOf({ ...page, text: own }).map(({ file, anchor }) =>
      file === page.name
        ? sections.find((section) => section.startsWith(`${anchor}\n`))
        : pageNamed(file)?.text,
    );
    const text = [forAll, own, ...linked].join('\n');
    const named = text.match(/--[a-z-]+/g);
    missing.push(...flags.filter((flag) => !named.includes(flag)).map((f) => `${name} ${f}`));
  }
  assert.deepEqual(missing, []);
});

test("each command's example is accepted", (t) => {
  const scratch = new Scratch(t);
  // This complaint comes only once all before it has been parsed, and then nothing runs.
  const isAccepted = (line) => {
    const words = `${line.replace(/^toolgate /, '').split(' -- ')[0]} --`;
    const { stderr } = scratch.execute(['sh', '-c', `exec "$0" ${words}`, scratch.binary]);
    return stderr.includes('a program must follow --');
  };
  assert.ok(!isAccepted('toolgate log --folow') && !isAccepted('toolgate import claude'));
  for (const [name, { example }] of [...commands(t)].slice(1)) {
    assert.ok(example.startsWith(`toolgate ${name}`) && isAccepted(example), example);
  }
});

test('each link leads to a file and a heading, and the README lists each page', () => {
  const isBroken = ({ file, anchor }) =>
    !fs.existsSync(path.join(repository, file)) ||
    (anchor && !anchorsOf(pageNamed(file)).includes(anchor));
  const links = [...pages, ...projectPages].flatMap((page) =>
    linksOf(page).map((to) => ({ from: page.name, ...to })),
  );
  assert.deepEqual(links.filter(isBroken), []);

  const listed = ['README.md', ...linksOf(pageNamed('README.md')).map(({ file }) => file)];
  assert.deepEqual(
    pages.map(({ name }) => name).filter((name) => !listed.includes(name)),
    [],
  );
});

test('the manual stays short', () => {
  const words = pages.flatMap(({ text }) => text.split(/\s+/)).length;
  assert.ok(words < 26000, `it has ${words} words`);
});
