// Random file operations, undone to a random step, and with gates and undos killed on the way.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { needsSandbox } from '../support/machine.mjs';
import { processesOf } from '../support/processes.mjs';
import { UndoScratch } from '../support/undo.mjs';
import { until } from '../support/wait.mjs';

const seeds = Array.from({ length: Number(process.env.SEEDS ?? 4) }, (_, index) => index + 1);

function randomFrom(seed) {
  let state = seed * 7919;
  const below = (count) => (state = (state * 48271) % 2147483647) % count;
  const pick = (list) => list[below(list.length)];
  const path = () => `w/${pick(['', '', 'a/', 'b/', 'a/b/'])}${pick(['a', 'b', 'c', 'd'])}`;
  const operations = [
    () => `echo ${below(1000)} >${path()}`,
    () => `echo ${below(1000)} >>${path()}`,
    () => `mkdir -p ${path()}`,
    () => `rm -r ${path()}`,
    () => `mv -T ${path()} ${path()}`,
    () => `cp -r ${path()} ${path()}`,
    () => `ln ${path()} ${path()}`,
    () => `ln -s ${pick(['a', 'b', 'nowhere'])} ${path()}`,
    () => `chmod ${pick(['700', '755', '770'])} ${path()}`,
    () => `truncate -s ${below(9)} ${path()}`,
    () => `sed -i s/1/one/ ${path()}`,
  ];
  const line = (count) => Array.from({ length: count }, () => pick(operations)()).join('; ');
  return { below, line: (count) => `{ ${line(count)}; } 2>/dev/null; true` };
}

function start(t, seed) {
  const scratch = new UndoScratch(t);
  const random = randomFrom(seed);
  scratch.makeFolder('w');
  scratch.execute(['bash', '-c', random.line(60)]);
  return { scratch, ...random };
}

async function killAfter(scratch, args, milliseconds) {
  const child = scratch.start(args);
  const exit = once(child, 'exit');
  await sleep(milliseconds);
  child.kill('SIGKILL');
  await exit;
  await until('all to end', () => processesOf(scratch).length === 0);
}

describe('seeded', needsSandbox, () => {
  for (const seed of seeds) {
    test(`an undo gives the tree as it was at any step, with the seed ${seed}`, (t) => {
      const { scratch, below, line } = start(t, seed);
      const before = new Map();
      const note = (change) => {
        const picture = scratch.picture();
        change();
        const id = scratch.steps()[0]?.id;
        if (id && !before.has(id)) before.set(id, picture);
        else assert.deepEqual(scratch.picture(), picture);
      };
      for (let round = 0; round < 4; ++round) {
        for (let step = 0; step < 3; ++step) note(() => scratch.shell(line(12)));
        const id = [...before.keys()][below(before.size)];
        note(() => scratch.undo(id));
        assert.deepEqual(scratch.picture(), before.get(id), `step ${id} in round ${round}`);
      }
    });

    test(`a killed step and a killed undo lose nothing, with the seed ${seed}`, async (t) => {
      const { scratch, below, line } = start(t, seed);
      for (let file = 0; file < 300; ++file) scratch.write(`many/${file % 9}/${file}`, `${file}`);
      const before = scratch.picture();
      const work = `sed -i s/1/one/ many/[0-4]/*; rm -r many/[5-8]; while :; do ${line(40)}; done`;

      scratch.shell('touch first');
      await killAfter(scratch, ['run', '--', 'bash', '-c', work], 30 + below(300));
      await killAfter(scratch, ['undo', '--yes', '1'], 5 + below(60));
      scratch.undo('1');

      assert.deepEqual(scratch.picture(), before);
    });
  }
});
