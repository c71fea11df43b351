// A scratch home with agents' configuration files, but no agent.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';

import { Agent } from './agent.mjs';
import { Scratch } from './scratch.mjs';

export const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

// Its program is not there, so init has nothing to compare and wraps it at once.
export const absentCommand = ['absent-server', '--flag'];

export const entryOf = ([command, ...args], more = {}) => ({ command, args, ...more });

const tomlValue = (value) =>
  value.constructor === Object
    ? `{ ${Object.entries(value)
        .map(([key, one]) => `${key} = ${tomlValue(one)}`)
        .join(', ')} }`
    : JSON.stringify(value);

const inJson = (key) => ({
  settings: (name, entry) => json({ [key]: { [name]: entry } }),
  entry: (settings, name) => JSON.parse(settings)[key][name],
});

// Each client's files, how it spells a file with one server, and how that entry is read back.
export const clients = {
  claude: { user: '~/.claude.json', project: '.mcp.json', ...inJson('mcpServers') },
  codex: {
    user: '~/.codex/config.toml',
    project: '.codex/config.toml',
    settings: (name, entry) =>
      Object.entries(entry).reduce(
        (lines, [key, value]) => `${lines}${key} = ${tomlValue(value)}\n`,
        `[mcp_servers.${name}]\n`,
      ),
    // Only what is spelled as JSON is, on one line.
    entry(settings, name) {
      const [table] = settings.split(`[mcp_servers.${name}]\n`)[1].split('\n[');
      const pairs = [...table.matchAll(/^(\w+) = (.*)$/gm)].map(([, key, value]) => [
        key,
        JSON.parse(value.startsWith('{') ? value.replace(/(\w+) = /g, '"$1": ') : value),
      ]);
      return Object.fromEntries(pairs);
    },
  },
  copilot: {
    user: '~/.copilot/mcp-config.json',
    project: '.github/mcp.json',
    ...inJson('mcpServers'),
  },
  gemini: {
    user: '~/.gemini/settings.json',
    project: '.gemini/settings.json',
    ...inJson('mcpServers'),
  },
  opencode: {
    user: '~/.config/opencode/opencode.json',
    project: 'opencode.json',
    settings: (name, { command, args, env: environment, ...more }) =>
      json({
        mcp: { [name]: { type: 'local', command: [command, ...args], environment, ...more } },
      }),
    entry(settings, name) {
      const { command, environment, ...more } = JSON.parse(settings).mcp[name];
      return entryOf(command, { env: environment, ...more });
    },
  },
  cursor: { user: '~/.cursor/mcp.json', project: '.cursor/mcp.json', ...inJson('mcpServers') },
  vscode: {
    user: '~/.config/Code/User/mcp.json',
    project: '.vscode/mcp.json',
    ...inJson('servers'),
  },
};

export const userPolicy = '~/.config/toolgate/policy.toml';

// A path that starts with ~/ is in the home.
export class WiringScratch extends Scratch {
  constructor(t, ids) {
    super(t, ids);
    // So that no agent of the machine's counts as installed.
    this.programs = path.join(this.root, 'bin');
    this.makeFolder(this.programs);
    for (const name of ['git', 'sh', 'bash', 'tmux', 'env', 'setpriv']) {
      const found = process.env.PATH.split(':').map((folder) => path.join(folder, name));
      const program = found.find((file) => fs.existsSync(file));
      if (program) fs.symlinkSync(program, path.join(this.programs, name));
    }
    this.env.PATH = this.programs;
  }

  path(file) {
    return file.startsWith('~/') ? path.join(this.home, file.slice(2)) : super.path(file);
  }

  readJson(file) {
    return JSON.parse(this.read(file));
  }

  edit(file, change) {
    const before = this.read(file);
    assert.notEqual(change(before), before);
    this.write(file, change(before));
  }

  // `scope` is "user" or "project".
  declare(client, scope, name, entry) {
    this.write(clients[client][scope], clients[client].settings(name, entry));
  }

  entry(client, scope, name) {
    return clients[client].entry(this.read(clients[client][scope]), name);
  }

  commitAll(cwd = '.') {
    for (const args of [['init'], ['add', '-A'], ['commit', '-m', 'Start']])
      this.git(args, { cwd });
  }

  init(...args) {
    return this.output(['init', '--yes', ...args]);
  }

  // For a test whose own process must answer meanwhile. Resolves to the output.
  async initWithoutBlocking() {
    const child = this.start(['init', '--yes']);
    const streams = [text(child.stdout), text(child.stderr)];
    const [[status], ...output] = await Promise.all([once(child, 'exit'), ...streams]);
    assert.equal(status, 0, output.join(''));
    return output.join('');
  }

  // Every file, link and folder but the gate's state, git's own and the servers' markers.
  snapshot() {
    const found = {};
    const skipped = [this.path('~/.local'), this.path('markers')];
    const visit = (file) => {
      if (skipped.includes(file) || file.endsWith('/.git')) return;
      const status = fs.lstatSync(file);
      const content = status.isFile() ? fs.readFileSync(file, 'latin1') : '';
      found[file] = status.isSymbolicLink() ? fs.readlinkSync(file) : [status.mode, content];
      if (status.isDirectory()) fs.readdirSync(file).forEach((name) => visit(`${file}/${name}`));
    };
    [this.home, this.project].forEach(visit);
    return found;
  }

  // Starts an entry as its client would.
  connect({ command, args, env }) {
    Object.assign(this.env, env);
    const words = args.map((word) => word.replace('${workspaceFolder}', this.project));
    return Agent.connect(this, { command: [...this.asOwner, command, ...words] });
  }

  verdict(...call) {
    return JSON.parse(this.run(['check', '--json', ...call]).stdout).verdict;
  }

  wiringOf(name) {
    return this.report(['doctor']).agents.find((agent) => agent.name === name);
  }
}
