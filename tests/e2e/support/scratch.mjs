// A home and a project of one test's own, and the means to run programs in them.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { patience } from './wait.mjs';

export const repository = fileURLToPath(new URL('../../..', import.meta.url));
export const binary = path.resolve(process.env.TOOLGATE ?? path.join(repository, 'build/toolgate'));

// Paths are taken from the project unless they are absolute.
export class Scratch {
  #cleanups = [];

  constructor(t) {
    this.root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'toolgate-')));
    this.home = path.join(this.root, 'home');
    this.project = path.join(this.root, 'project');
    this.state = path.join(this.home, '.local/state/toolgate');
    this.env = { HOME: this.home, PATH: process.env.PATH, LANG: 'C.UTF-8' };
    fs.mkdirSync(this.home);
    fs.mkdirSync(this.project);
    t.after(async () => {
      for (const cleanup of this.#cleanups.reverse()) await cleanup();
      fs.rmSync(this.root, { recursive: true, maxRetries: 3 });
    });
  }

  // Runs `cleanup` when the test ends, while the folders are still there.
  defer(cleanup) {
    this.#cleanups.push(cleanup);
  }

  path(file) {
    return path.resolve(this.project, file);
  }

  exists(file) {
    return fs.existsSync(this.path(file));
  }

  read(file) {
    return fs.readFileSync(this.path(file), 'utf8');
  }

  // The finished lines of a file that may not exist yet.
  lines(file) {
    return this.exists(file) ? this.read(file).split('\n').slice(0, -1) : [];
  }

  // A running gate never sees the file half written.
  write(file, content) {
    const draft = path.join(this.root, 'draft');
    fs.mkdirSync(path.dirname(this.path(file)), { recursive: true });
    fs.writeFileSync(draft, content);
    fs.renameSync(draft, this.path(file));
  }

  remove(file) {
    fs.rmSync(this.path(file), { recursive: true });
  }

  // Writes the project's toolgate.toml and trusts it.
  trustPolicy(...parts) {
    this.write('toolgate.toml', parts.join('\n'));
    this.output(['trust']);
  }

  // The user's policy needs no trust, so one write changes what a running gate enforces.
  writeUserPolicy(...parts) {
    this.write(path.join(this.home, '.config/toolgate/policy.toml'), parts.join('\n'));
  }

  // Runs toolgate to its end, away from any terminal. Returns {status, stdout, stderr}.
  run(args, { cwd = '.', input = '' } = {}) {
    const options = { cwd: this.path(cwd), env: this.env, input, detached: true };
    const result = spawnSync(binary, args, { ...options, encoding: 'utf8', timeout: patience });
    assert.ifError(result.error);
    return result;
  }

  // The standard output of a toolgate command that must succeed.
  output(args, options) {
    const { status, stdout, stderr } = this.run(args, options);
    assert.equal(status, 0, `toolgate ${args.join(' ')}: ${stdout}${stderr}`);
    return stdout;
  }

  // Starts toolgate on pipes. If it is still running when the test ends, it is killed.
  start(args) {
    const child = spawn(binary, args, { cwd: this.project, env: this.env });
    const exit = once(child, 'exit');
    this.defer(() => {
      child.kill('SIGKILL');
      return exit;
    });
    return child;
  }

  // One object for each call in the audit trail.
  log() {
    return this.output(['log', '--json']).split('\n').filter(Boolean).map(JSON.parse);
  }

  grants() {
    return JSON.parse(this.output(['grants', '--json'])).grants;
  }

  git(args, { cwd = '.' } = {}) {
    const settings = ['user.name=Test', 'user.email=a@example.test', 'protocol.file.allow=always'];
    execFileSync('git', [...settings.flatMap((setting) => ['-c', setting]), ...args], {
      cwd: this.path(cwd),
      env: this.env,
      stdio: 'pipe',
    });
  }
}
