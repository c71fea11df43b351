// The fault run. scripts/test-faults starts it, in a mount namespace of its own.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { commandsOf } from '../support/processes.mjs';
import { Scratch } from '../support/scratch.mjs';
import { until } from '../support/wait.mjs';
import { idInRecord, policyFor } from './calls.mjs';
import { Storm } from './storm.mjs';

const count = Number(process.env.CALLS);
const seed = Number(process.env.SEED);
const faults = Math.max(30, Math.round(count / 500));
const quietCalls = 1000;

const causes = {
  'full disk': /No space left on device|disk is full/,
  'hung server': /call_timeout/,
  'killed server': /killed by signal KILL/,
  'changing policy': /tools.deny "mcp:\*:toggled"/,
};
const causeOf = (text) => Object.keys(causes).find((cause) => causes[cause].test(text)) ?? text;

const meantToLast = [
  /^(state\.db|audit|cache|homes|prompts|sessions)$/,
  /^state\.(db-\w+|commit)$/,
  /^audit\/.*\.jsonl$/,
  /^cache\/(survey-.*-\w{16}|verified-\w+|has-namespaces)$/,
  /^homes\/\w{16}(\.copied|\/\.tmp|\/\.gitconfig|\/\.config(\/gh(\/\w+\.yml)?)?)?$/,
  /^(audit\.checkpoints|gate\.key)$/,
  /^undo(\/\w{32}(\/ledger|\/open|\/steps(\/\d+(\/journal|\/\d+)?)?)?)?$/,
];
const isLeftOver = (file) => !meantToLast.some((name) => name.test(file));

const filesIn = (folder) => fs.readdirSync(folder, { recursive: true }).sort();
const fewOf = (ids) => ids.slice(0, 10);

function tally(words) {
  const counts = {};
  for (const word of words) counts[word] = (counts[word] ?? 0) + 1;
  return counts;
}

function recordsOf(scratch) {
  const output = { encoding: 'utf8', maxBuffer: 2 ** 29, stdio: 'pipe' };
  const options = { ...scratch.spawnOptions(), ...output };
  const lines = execFileSync(scratch.binary, ['log', '--json'], options).trimEnd().split('\n');
  return lines.map((line) => JSON.parse(line));
}

test(`${count} calls through 8 gates, with ${faults} faults from seed ${seed}`, async (t) => {
  const scratch = new Scratch(t);
  scratch.env.TMPDIR = path.join(scratch.root, 'tmp');
  scratch.makeFolder(scratch.env.TMPDIR);
  const audit = path.join(scratch.state, 'audit');
  const storm = new Storm(scratch, seed);
  scratch.trustPolicy(policyFor(scratch));
  const projectFiles = [...filesIn(scratch.project), 'ran/a', 'ran/b'].sort();

  await storm.send(4 * quietCalls);
  const most = (what) => Math.max(...storm.gates.map((gate) => gate.holdings()[what]));
  const usual = { descriptors: most('descriptors'), processes: most('processes') };
  assert.ok(usual.processes > 0);
  await storm.send(count, faults);
  await storm.send(quietCalls);

  for (const [what, before] of Object.entries(usual)) {
    await t.test(`no gate has more ${what} than the ${before} before the faults`, () =>
      until(`${what} to go, of which one has ${most(what)}`, () => most(what) <= before),
    );
  }
  const statuses = await Promise.all(storm.gates.map((gate) => gate.close()));
  const ran = ['a', 'b', 'bash'].flatMap((name) => scratch.lines(`ran/${name}`)).map(Number);
  const hasRun = new Set(ran);
  const ranKinds = tally(ran.map((id) => storm.calls[id].kind));
  const sentKinds = tally(storm.calls.map(({ kind }) => kind));
  t.diagnostic(`faults: ${JSON.stringify(storm.faultCounts)}`);
  for (const [kind, sent] of Object.entries(sentKinds)) {
    t.diagnostic(`${kind}: ${ranKinds[kind] ?? 0} of ${sent} ran`);
  }

  await t.test('no denied call ran, and most others did', () => {
    assert.deepEqual(fewOf(ran.filter((id) => storm.calls[id].isDenied)), []);
    assert.ok(sentKinds['denied by a new policy'] > 0);
    for (const [kind, sent] of Object.entries(sentKinds)) {
      if (/^(allowed|approved)/.test(kind)) assert.ok(ranKinds[kind] > sent / 2, kind);
    }
  });

  await t.test('the faults made calls fail, and nothing else did', () => {
    const failed = storm.calls.filter(({ isDenied, failure }) => failure && !isDenied);
    const counts = tally(failed.map(({ failure }) => causeOf(failure)));
    t.diagnostic(`failed: ${JSON.stringify(counts)}`);
    delete counts['changing policy']; // That takes luck.
    assert.deepEqual(Object.keys(counts).sort(), ['full disk', 'hung server', 'killed server']);
  });

  await t.test('no call ran twice', () => assert.equal(hasRun.size, ran.length));

  await t.test('each request got one reply, and its own, while its gate lived', () => {
    for (const gate of [...storm.gates, ...storm.pastGates]) {
      assert.deepEqual(fewOf(gate.problems), []);
      if (!gate.wasKilled) assert.deepEqual(fewOf([...gate.waiting.keys()]), [], gate.stderr);
    }
    const crashed = storm.pastGates.filter(
      (gate) => gate.isReady || !(gate.wasKilled || gate.mayFailToStart),
    );
    assert.deepEqual(crashed.map((gate) => gate.stderr), []);
    assert.deepEqual(statuses, Array(8).fill(0));
    const ids = [...storm.calls.keys()];
    assert.deepEqual(fewOf(ids.filter((id) => storm.calls[id].saysItRan && !hasRun.has(id))), []);
  });

  await t.test('each call that ran is in the audit trail', () => {
    const started = recordsOf(scratch).filter(({ outcome }) => outcome !== 'refused');
    const recorded = new Set(started.map(idInRecord));
    assert.deepEqual(fewOf(ran.filter((id) => !recorded.has(id))), []);
  });

  await t.test('log --verify passes, and fails on an edited record', () => {
    t.diagnostic(scratch.output(['log', '--verify']).trimEnd().split('\n').at(-1));
    const first = path.join(audit, filesIn(audit)[0]);
    fs.writeFileSync(first, scratch.read(first).replace('"deny"', '"allow"'));
    assert.equal(scratch.run(['log', '--verify']).status, 1);
  });

  await t.test('no process or file is left over', async () => {
    await until('all processes to end', () => commandsOf(scratch).length === 0);
    assert.deepEqual(filesIn(scratch.project), projectFiles);
    assert.deepEqual(filesIn(scratch.env.TMPDIR), []);
    // It ends the steps that killed gates have left open.
    scratch.output(['undo', '--list']);
    assert.deepEqual(filesIn(scratch.state).filter(isLeftOver), []);
    // A gate that is killed may have begun one.
    const isEmpty = (name) => fs.statSync(path.join(audit, name)).size === 0;
    assert.ok(filesIn(audit).filter(isEmpty).length <= storm.pastGates.length, 'empty trails');
  });
});
