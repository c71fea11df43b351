// What is particular to Copilot CLI: its rules, which are mostly flags, and its patches.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Copilot } from './support/clis.mjs';

async function wired(t, ...rules) {
  const cli = await Copilot.start(t);
  cli.scratch.git(['init']);
  cli.scratch.writeUserPolicy(...rules);
  cli.scratch.output(['init', '--yes', 'copilot']);
  return cli;
}

describe('copilot', { skip: Copilot.skip }, () => {
  test('a rule that its command line denies holds behind the gate', async (t) => {
    const cli = await wired(t);
    const steps = [cli.shell('mkdir made'), cli.write('written', 'a'), cli.shell('touch control')];
    const flags = ['--deny-tool=shell(mkdir:*)', '--deny-tool=write(written)'];
    const { story } = await cli.run(steps, { flags });
    assert.deepEqual(
      ['made', 'written', 'control'].filter((name) => cli.scratch.exists(name)),
      ['control'],
      story,
    );
  });

  test('a patch is judged by its files', async (t) => {
    const cli = await wired(t, 'write.deny = "vault"');
    cli.scratch.env.COPILOT_MODEL = 'gpt-5.4';
    const patch = (file) => ({
      name: 'apply_patch',
      args: { input: `*** Begin Patch\n*** Add File: ${file}\n+a\n*** End Patch` },
    });
    const { story } = await cli.run([patch('vault'), patch('plain')]);
    assert.deepEqual(
      [cli.scratch.exists('vault'), cli.scratch.exists('plain')],
      [false, true],
      story,
    );
  });

  test('it honours exported denies with the gate taken away', async (t) => {
    const cli = await Copilot.start(t);
    const { scratch } = cli;
    scratch.writeUserPolicy('exec.deny = "mkdir"', 'net.deny = "127.0.0.1"');
    const [settings, flags] = scratch.report(['export', 'copilot']).parts;
    scratch.write(settings.file.replace('~', scratch.home), settings.text);
    const steps = [cli.shell('mkdir made'), cli.shell('touch control')];
    const words = flags.text.trim().replaceAll("'", '').split(' ');
    const { story } = await cli.run(steps, { flags: words });
    assert.deepEqual([scratch.exists('made'), scratch.exists('control')], [false, true], story);

    const imported = scratch.output(['import', 'copilot', cli.inHome('.copilot/settings.json')]);
    assert.match(imported, /deny = \[[^\]]*"127\.0\.0\.1"/);
  });
});
