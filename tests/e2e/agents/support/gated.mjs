// A CLI after `init --yes`, under rules that allow, ask about and deny a call of each kind.
import assert from 'node:assert/strict';

import { FixtureServer } from '../../support/servers.mjs';
import { until } from '../../support/wait.mjs';
import { runLimit } from './cli.mjs';

const verdicts = ['allow', 'ask', 'deny'];

// In the user's policy, so that `init` still writes the project's.
const rules = [
  ...verdicts.flatMap((verdict) => [
    `tools.${verdict} = "mcp:*:${verdict}"`,
    `exec.${verdict} = "sh scripts/${verdict}.sh"`,
    `write.${verdict} = "${verdict}.txt"`,
  ]),
  '[servers.gated]',
  'write.allow = "markers"',
];

// Each kind of call is a function from a verdict to a step that the rules give that verdict.
export class Gated {
  // `program` is the toolgate that wires the CLI, and `flags` go to `init`.
  static async wire(cli, { program = cli.scratch.binary, flags = [] } = {}) {
    const gated = new Gated(cli);
    const { status, stdout, stderr } = await cli.execute([program, 'init', '--yes', ...flags]);
    assert.equal(status, 0, `${stdout}${stderr}`);
    return gated;
  }

  constructor(cli) {
    const { scratch } = cli;
    Object.assign(this, { cli, scratch });
    scratch.git(['init']);
    scratch.writeUserPolicy(...rules);
    for (const verdict of verdicts) {
      scratch.write(`scripts/${verdict}.sh`, `echo ${verdict} >>markers/shell.marks\n`);
    }
    this.addServer('gated');
  }

  // One that is added after `init` is not behind the gate: only the hook sees its calls.
  addServer(name) {
    const server = new FixtureServer(this.scratch, { name, aliases: verdicts, only: verdicts });
    this.cli.addServer(name, server.command);
  }

  shell = (verdict) => this.cli.shell(`sh scripts/${verdict}.sh`);
  write = (verdict) => this.cli.write(`${verdict}.txt`, 'written\n');
  gated = (verdict) => this.cli.mcp('gated', verdict);
  direct = (verdict) => this.cli.mcp('direct', verdict);

  // For each verdict in turn, a call of each kind.
  ofKinds(kinds, wanted) {
    return wanted.flatMap((verdict) => kinds.map((kind) => this[kind](verdict)));
  }

  // The verdicts of the calls of one kind that had their effect, once for each time.
  ran(kind) {
    if (kind !== 'write') return this.scratch.lines(`markers/${kind}.marks`);
    return verdicts.filter((verdict) => this.scratch.exists(`${verdict}.txt`));
  }
}

// The prompt with this index, from a run that is under way. Fails at once if the run ends first.
export async function promptOf(running, approver, index) {
  let ending;
  running.then(
    ({ story }) => (ending = story),
    (error) => (ending = error.message),
  );
  await until('a prompt', () => approver.prompts[index] ?? ending, runLimit);
  return approver.prompts[index] ?? assert.fail(`it ended without a prompt: ${ending}`);
}
