// What the CLIs have in common: each runs in a scratch home and project, with nothing to
// reach but a scripted model.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { quote } from '../../support/host.mjs';
import { noSandbox } from '../../support/machine.mjs';
import { Scratch, repository } from '../../support/scratch.mjs';
import { ScriptedModel } from './model.mjs';
import { isolate } from './namespace.mjs';

const packages = fileURLToPath(new URL('../node_modules', import.meta.url));
const chosen = process.env.AGENTS?.split(' ').filter(Boolean) ?? [];

// In milliseconds. A CLI takes many seconds to start on a loaded machine.
export const runLimit = 180_000;

// scripts/test-agents puts the second one there.
const isNewEnough = parseInt(process.versions.node) >= 20;
export const node = isNewEnough ? process.execPath : path.join(repository, 'build-node/bin/node');

const isTable = (value) => value?.constructor === Object;

function merged(old, added) {
  if (!isTable(old) || !isTable(added)) return added;
  const entries = Object.entries(added).map(([key, value]) => [key, merged(old[key], value)]);
  return { ...old, ...Object.fromEntries(entries) };
}

// A subclass has the static members `id` (toolgate's name for it, and its program's), `dialect`
// and `program` (in node_modules), and these methods:
//   setUp()                    points it at the model, as its user would
//   headless(prompt, mode)     its arguments. Without a mode, its own permissions stop nothing
//                              in the project.
//   addServer(name, command)   declares an MCP server for the user
//   shell(command), read(file), write(file, content), mcp(server, tool, args), subagent(task)
//                              steps that use its own tools; the last may be a list of them
export class Cli {
  // The reason to skip its tests, or false.
  static get skip() {
    if (chosen.length > 0 && !chosen.includes(this.id)) return `${this.id} was not chosen`;
    if (!fs.existsSync(path.join(packages, this.program))) {
      return `${this.id} is not installed; scripts/test-agents does that where it can`;
    }
    return noSandbox;
  }

  // `user` is one of those in support/machine.mjs.
  static async start(t, { user, scratch = new Scratch(t, user?.ids) } = {}) {
    const model = new ScriptedModel(this.dialect);
    const cli = Object.assign(new this(), { id: this.id, scratch, model });
    Object.assign(cli, await isolate(scratch, model.server));
    cli.#install();
    cli.setUp();
    return cli;
  }

  // Puts this CLI, and no other, on the scratch PATH.
  #install() {
    const { scratch } = this;
    const folder = path.join(scratch.root, 'bin');
    const program = fs.realpathSync(path.join(packages, this.constructor.program));
    const command = (program.endsWith('.js') ? [node, program] : [program]).map(quote).join(' ');
    scratch.write(path.join(folder, this.id), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
    scratch.makeFolder('../tmp');
    scratch.env.TMPDIR = scratch.path('../tmp');
    scratch.env.PATH = [folder, path.dirname(process.execPath), '/usr/bin', '/bin'].join(':');
  }

  inHome(file) {
    return path.join(this.scratch.home, file);
  }

  // Adds to a JSON file in the home, which need not exist.
  mergeJson(file, settings) {
    const place = this.inHome(file);
    const old = this.scratch.exists(place) ? JSON.parse(this.scratch.read(place)) : {};
    this.scratch.write(place, `${JSON.stringify(merged(old, settings), null, 2)}\n`);
  }

  // Runs any command in the namespace. Resolves to {status, stdout, stderr}.
  async execute(command, { cwd, env, input = '' } = {}) {
    const [program, ...args] = [...this.enter, ...command];
    const options = { ...this.scratch.spawnOptions(cwd), env: { ...this.scratch.env, ...env } };
    const limit = { timeout: runLimit, killSignal: 'SIGKILL' };
    const child = spawn(program, args, { ...options, ...limit, detached: true });
    const output = { stdout: '', stderr: '' };
    for (const name of Object.keys(output)) {
      child[name].setEncoding('utf8').on('data', (chunk) => (output[name] += chunk));
    }
    child.stdin.on('error', () => {}).end(input); // It need not wait for its input.
    // What a killed CLI leaves behind may keep the pipes open.
    child.on('exit', (_, signal) => signal && child.stdio.forEach((pipe) => pipe.destroy()));
    const [status] = await once(child, 'close');
    return { status, ...output };
  }

  // Runs one headless session through `steps` (see model.mjs), and fails unless it took them all.
  // `under` is a command that runs the CLI, and the person `says` more in the prompt. Resolves to
  // what `execute` does, with the task's
  // `results`, `tools`, `toolNames` and `requests`.
  async run(steps, { mode, flags = [], under = [], mayStop = false, says, ...options } = {}) {
    const task = this.model.task(steps.flat());
    const prompt = says ? `${task.prompt} ${says}` : task.prompt;
    const command = [...under, this.id, ...this.headless(prompt, mode), ...flags];
    const { status, stdout, stderr } = await this.execute(command, options);
    assert.ifError(this.model.errors[0]);
    const story = [`exit ${status}`, ...task.results, stdout, stderr].join('\n');
    assert.ok(task.isFinished || mayStop, `${this.id} stopped early: ${story}`);
    return { ...task, toolNames: task.toolNames, status, stdout, stderr, story };
  }
}

// As npm installs it: a link on the PATH, from which the plan must find the rest.
export async function startInstalled(Kind, t, options) {
  const cli = await Kind.start(t, options);
  const { scratch } = cli;
  const link = scratch.path(`../bin/${cli.id}`);
  fs.rmSync(link);
  fs.symlinkSync(fs.realpathSync(path.join(packages, Kind.program)), link);
  fs.symlinkSync(scratch.binary, scratch.path('../bin/toolgate'));
  scratch.env.PATH = `${path.dirname(node)}:${scratch.env.PATH}`;
  return cli;
}
