// A whole day through Claude Code's own shell: nothing fails, and only the pushes ask.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { test } from 'node:test';

import { Approver } from '../support/approver.mjs';
import { days, setUpDay } from '../support/days.mjs';
import { until } from '../support/wait.mjs';
import { startInstalled } from './support/cli.mjs';
import { forEachCli } from './support/clis.mjs';

// Leads a port of the CLI's network to the test's own.
async function bridge(cli, port) {
  const { scratch } = cli;
  const socket = scratch.path(`../port-${port}`);
  const inner = ['socat', '-d', '-d', `TCP4-LISTEN:${port},fork,bind=127.0.0.1`, `UNIX:${socket}`];
  const outer = ['socat', '-d', '-d', `UNIX-LISTEN:${socket},fork`, `TCP4:127.0.0.1:${port}`];
  for (const [program, ...args] of [outer, [...cli.enter, ...inner]]) {
    let said = '';
    spawn(program, args, scratch.spawnOptions()).stderr.on('data', (chunk) => (said += chunk));
    await until('socat', () => said.includes('listening'));
  }
}

forEachCli((Kind) => {
  for (const name of Kind.id === 'claude' ? Object.keys(days) : []) {
    test(`a day on a ${name} project`, async (t) => {
      const cli = await startInstalled(Kind, t);
      const day = await setUpDay(cli.scratch, name);
      for (const port of day.ports) await bridge(cli, port);
      const approver = await Approver.start(cli.scratch);
      let answered = 0;
      const answering = setInterval(() => {
        for (const prompt of approver.prompts.slice(answered)) approver.answer(prompt, 'once');
        answered = approver.prompts.length;
      }, 20);
      t.after(() => clearInterval(answering));

      const { results, story } = await cli.run(
        day.lines.map((line) => cli.shell(`${line} && echo ended-well`)),
      );
      for (const result of results) assert.match(result, /ended-well/, story);
      assert.equal(results.length, day.lines.length);
      day.check(approver.prompts.map(({ text }) => text));
    });
  }
});
