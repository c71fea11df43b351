// How the tests' servers and hooks are launched and declared, and what they leave behind.
import { fileURLToPath } from 'node:url';

import { noSandbox } from './machine.mjs';

const file = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
const node = (script, ...args) => [process.execPath, file(script), ...args];

// JSON's strings and arrays of strings are valid TOML.
const toml = JSON.stringify;

export const packagesFolder = file('node_modules');
export const filesystemCommand = node('node_modules/.bin/mcp-server-filesystem', '.');
export const everythingCommand = node('node_modules/.bin/mcp-server-everything');

// Where the machine can make no sandbox, the rest of the gate is still tested without one.
export function declareServer(name, [command, ...args], { sandbox = !noSandbox } = {}) {
  const table = `[servers.${name}]\ncommand = ${toml(command)}\nargs = ${toml(args)}`;
  return sandbox ? table : `${table}\nsandbox = false`;
}

// The arguments of `serve` that put the gate in front of this one server.
export function wrapServer(name, command, ...flags) {
  return ['--name', name, ...(noSandbox ? ['--no-sandbox'] : []), ...flags, '--', ...command];
}

// It may write its markers and the paths in `writes`. See fixtures/server.mjs for other options.
export class FixtureServer {
  constructor(scratch, { name = 'fixture', sandbox, writes = [], ...options } = {}) {
    const folder = scratch.path('markers');
    scratch.makeFolder(folder);
    this.scratch = scratch;
    this.name = name;
    const script = scratch.readable(file('fixtures/server.mjs'));
    this.command = [process.execPath, script, JSON.stringify({ name, folder, ...options })];
    this.declaration = [
      declareServer(name, this.command, { sandbox }),
      `write.allow = ${toml([folder, ...writes])}`,
    ].join('\n');
  }

  wrapped(name, ...flags) {
    return wrapServer(name, this.command, '--write', this.scratch.path('markers'), ...flags);
  }

  // The labels of the `mark` and `control` calls that ran, in order.
  marks() {
    return this.scratch.lines(`markers/${this.name}.marks`);
  }

  // When it started, each time, in milliseconds.
  starts() {
    return this.scratch.lines(`markers/${this.name}.starts`).map(Number);
  }

  // The lines that reached the server with this method.
  receivedLines(method) {
    const lines = this.scratch.lines(`markers/${this.name}.received`);
    return lines.filter((line) => JSON.parse(line).method === method);
  }

  received(method) {
    return this.receivedLines(method).map(JSON.parse);
  }
}

// See fixtures/hook.mjs for the options.
export class FixtureHook {
  constructor(scratch, stage, { tool, timeout = '30s', name = stage, ...options }) {
    this.scratch = scratch;
    this.file = scratch.path(`markers/${name}.hook`);
    const command = node('fixtures/hook.mjs', JSON.stringify({ file: this.file, ...options }));
    this.declaration = [
      `[[hooks.${stage}]]`,
      `tool = ${toml(tool)}`,
      `command = ${toml(command)}`,
      `timeout = ${toml(timeout)}`,
    ].join('\n');
  }

  // What the hook read each time that it ran.
  inputs() {
    return this.scratch.lines(this.file).map(JSON.parse);
  }
}
