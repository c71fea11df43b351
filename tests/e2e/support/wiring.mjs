// A scratch home with agents' configuration files, but no agent.
import fs from 'node:fs';
import path from 'node:path';

import { Agent } from './agent.mjs';
import { Scratch } from './scratch.mjs';
import { FixtureServer } from './servers.mjs';

export const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

// A path that starts with ~/ is in the home.
export class WiringScratch extends Scratch {
  constructor(t) {
    super(t);
    // So that no agent of the machine's counts as installed.
    const programs = path.join(this.root, 'bin');
    fs.mkdirSync(programs);
    for (const name of ['git', 'sh', 'tmux', 'env']) {
      const found = process.env.PATH.split(':').map((folder) => path.join(folder, name));
      const program = found.find((file) => fs.existsSync(file));
      if (program) fs.symlinkSync(program, path.join(programs, name));
    }
    this.env.PATH = programs;
  }

  path(file) {
    return file.startsWith('~/') ? path.join(this.home, file.slice(2)) : super.path(file);
  }

  readJson(file) {
    return JSON.parse(this.read(file));
  }

  // A server that starts in a sandbox with no rules: it writes only to its own /tmp.
  server(options = {}) {
    const [command, ...args] = new FixtureServer(this, { only: ['mark'], ...options }).command;
    return { command, args };
  }

  // Every file, link and folder but the gate's state, git's own and the servers' markers.
  snapshot() {
    const found = {};
    const skipped = [this.path('~/.local'), this.path('.git'), this.path('markers')];
    const visit = (file) => {
      if (skipped.includes(file)) return;
      const status = fs.lstatSync(file);
      const content = status.isFile() ? fs.readFileSync(file, 'latin1') : '';
      found[file] = status.isSymbolicLink() ? fs.readlinkSync(file) : [status.mode, content];
      if (status.isDirectory()) fs.readdirSync(file).forEach((name) => visit(`${file}/${name}`));
    };
    [this.home, this.project].forEach(visit);
    return found;
  }

  // Starts a wrapped entry as its agent would.
  connect({ args, env }) {
    Object.assign(this.env, env);
    return Agent.connect(this, { args: args.slice(1) });
  }

  wiringOf(name) {
    return this.report(['doctor']).agents.find((agent) => agent.name === name);
  }
}
