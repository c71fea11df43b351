// A CLI after `init --yes`, under rules that allow, ask about and deny a call of each kind.
import assert from 'node:assert/strict';

import { FixtureServer } from '../../support/servers.mjs';
import { until } from '../../support/wait.mjs';
import { runLimit } from './cli.mjs';

const verdicts = ['allow', 'ask', 'deny'];

// `gated` and `direct` are MCP calls. The second server is added after `init`, so it is not behind
// the gate and only the hook sees its calls. The rest use the CLI's own tools.
export const kinds = ['gated', 'direct', 'shell', 'read', 'write'];

// In the user's policy, so that `init` still writes the project's. A tool that is denied by name
// is not even listed, so those of the servers are told apart by an argument.
const rules = [
  ...verdicts.flatMap((verdict) => [
    `exec.${verdict} = "sh scripts/${verdict}.sh"`,
    `read.${verdict} = "notes/${verdict}.txt"`,
    `write.${verdict} = "${verdict}.txt"`,
  ]),
  '[servers.gated]\nwrite.allow = "markers"',
  ...verdicts.map(
    (verdict) => `[[rule]]\ntool = "mcp:*:mark"\nwhen.label = "${verdict}"\nverdict = "${verdict}"`,
  ),
];

// Each kind of call is a function from a verdict to a step that the rules give that verdict.
export class Gated {
  // `program` is the toolgate that wires the CLI, and `flags` go to `init`.
  static async wire(cli, { program = cli.scratch.binary, flags = [] } = {}) {
    const gated = new Gated(cli);
    gated.#addServer('gated');
    const { status, stdout, stderr } = await cli.execute([program, 'init', '--yes', ...flags]);
    assert.equal(status, 0, `${stdout}${stderr}`);
    assert.match(stdout, /"gated" is wrapped/);
    gated.#addServer('direct');
    return gated;
  }

  constructor(cli) {
    const { scratch } = cli;
    Object.assign(this, { cli, scratch });
    scratch.git(['init']);
    scratch.writeUserPolicy(...rules);
    for (const verdict of verdicts) {
      scratch.write(`scripts/${verdict}.sh`, `echo ${verdict} >>markers/shell.marks\n`);
      scratch.write(`notes/${verdict}.txt`, `The note on ${verdict}.\n`);
    }
  }

  #addServer(name) {
    this.cli.addServer(name, new FixtureServer(this.scratch, { name, only: ['mark'] }).command);
  }

  gated = (label) => this.cli.mcp('gated', 'mark', { label });
  direct = (label) => this.cli.mcp('direct', 'mark', { label });
  shell = (verdict) => this.cli.shell(`sh scripts/${verdict}.sh`);
  read = (verdict) => this.cli.read(`notes/${verdict}.txt`);
  write = (verdict) => this.cli.write(`${verdict}.txt`, 'written\n');

  // For each verdict in turn, a call of each kind.
  ofEachKind(...wanted) {
    return wanted.flatMap((verdict) => kinds.map((kind) => this[kind](verdict)));
  }

  // The verdicts of the calls of one kind that had their effect. Commands and MCP calls are there
  // once for each time.
  ran(kind) {
    if (kind === 'read') return verdicts.filter((one) => this.cli.model.wasTold(`note on ${one}`));
    if (kind === 'write') return verdicts.filter((one) => this.scratch.exists(`${one}.txt`));
    return this.scratch.lines(`markers/${kind}.marks`);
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
