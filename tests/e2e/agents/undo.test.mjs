// What each real CLI changes with its own tools and its own shell can be undone.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { pictureOf } from '../support/undo.mjs';
import { startInstalled } from './support/cli.mjs';
import { forEachCli } from './support/clis.mjs';

forEachCli((Kind) => {
  for (const how of ['after init', 'under run']) {
    test(`its edit and its command are a step each, ${how}`, async (t) => {
      const cli = await startInstalled(Kind, t);
      const { scratch } = cli;
      scratch.write('src/a.txt', 'one\n');
      scratch.write('notes.txt', 'mine\n');
      scratch.git(['init']);
      scratch.output(['init', '--yes', cli.id]);
      const before = pictureOf(scratch.project);
      const under = how === 'under run' ? ['toolgate', 'run', '--yes', '--'] : [];

      const edit = [cli.read('notes.txt'), cli.write('notes.txt', 'theirs\n')];
      const { story } = await cli.run([edit, cli.shell('rm -r src')], { under });

      const { steps } = scratch.report(['undo', '--list']);
      const own = steps.filter(({ identity }) => identity.startsWith(`host:${cli.id}:`));
      assert.deepEqual(own.map(({ summary }) => summary), ['rm -r src', 'notes.txt'], story);
      scratch.output(['undo', '--yes', own[0].id]);
      assert.deepEqual(['src/a.txt', 'notes.txt'].map((file) => scratch.read(file)), [
        'one\n',
        'theirs\n',
      ]);
      scratch.output(['undo', '--yes', '--session']);
      assert.deepEqual(pictureOf(scratch.project), before);
    });
  }
});
