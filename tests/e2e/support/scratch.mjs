// A home and a project of one test's own, and the means to run programs in them.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import './node-18.mjs';
import { killProcessesOf } from './processes.mjs';
import { patience, until } from './wait.mjs';

export const repository = fileURLToPath(new URL('../../..', import.meta.url));
export const binary = path.resolve(process.env.TOOLGATE ?? path.join(repository, 'build/toolgate'));

// Paths are taken from the project unless they are absolute.
export class Scratch {
  #cleanups = [];
  #ids;

  // With `ids`, a {uid, gid}, that user owns the folders and runs every program.
  constructor(t, ids) {
    this.#ids = ids;
    this.root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'toolgate-')));
    this.home = path.join(this.root, 'home');
    this.project = path.join(this.root, 'project');
    this.state = path.join(this.home, '.local/state/toolgate');
    this.launcher = path.join(this.home, '.local/share/toolgate/bin/toolgate'); // After init.
    this.env = { HOME: this.home, PATH: process.env.PATH, LANG: 'C.UTF-8' };
    for (const name of ['ASAN_OPTIONS', 'TSAN_OPTIONS', 'UBSAN_OPTIONS'])
      if (process.env[name]) this.env[name] = process.env[name];
    this.binary = ids ? path.join(this.root, 'toolgate') : binary;
    if (ids) fs.copyFileSync(binary, this.binary); // The build may lie in a private home.
    // Runs a command as that user, for callers that cannot pass `spawnOptions`.
    this.asOwner = ids
      ? ['setpriv', `--reuid=${ids.uid}`, `--regid=${ids.gid}`, '--clear-groups']
      : [];
    this.#handOver(this.root);
    this.makeFolder(this.home);
    this.makeFolder(this.project);
    t.after(async () => {
      try {
        for (const cleanup of this.#cleanups.reverse()) await cleanup();
      } finally {
        await until(`${this.root} to be free of processes`, () => this.#tryToRemove());
      }
    });
  }

  // A process that was told to end may still write, as a shell does its history.
  #tryToRemove() {
    if (killProcessesOf(this) > 0) return false;
    spawnSync('chmod', ['-R', 'u+rwX', this.root]); // An overlay leaves a folder with no rights.
    try {
      fs.rmSync(this.root, { recursive: true });
      return true;
    } catch (error) {
      if (error.code !== 'ENOTEMPTY') throw error;
      return false; // One was born while we looked.
    }
  }

  #handOver(file) {
    if (this.#ids) fs.chownSync(file, this.#ids.uid, this.#ids.gid);
  }

  // A file of the repository, which may lie in a private home, where that user can read it.
  // As a copy it is in no package, whose `node_modules` each launch would have to search.
  readable(file) {
    const copy = path.join(this.root, 'copies', path.basename(file));
    this.write(copy, fs.readFileSync(file));
    return copy;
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

  makeFolder(folder) {
    if (this.exists(folder)) return;
    this.makeFolder(path.dirname(this.path(folder)));
    fs.mkdirSync(this.path(folder));
    this.#handOver(this.path(folder));
  }

  // A running gate never sees the file half written.
  write(file, content, { mode } = {}) {
    const draft = path.join(this.root, 'draft');
    this.makeFolder(path.dirname(this.path(file)));
    fs.writeFileSync(draft, content, { mode });
    this.#handOver(draft);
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

  spawnOptions(cwd = '.') {
    return { cwd: this.path(cwd), env: this.env, ...this.#ids };
  }

  // Runs a program to its end, away from any terminal. Returns {status, stdout, stderr}.
  execute([program, ...args], { cwd, input = '' } = {}) {
    const options = { ...this.spawnOptions(cwd), input, detached: true, encoding: 'utf8' };
    const limit = { timeout: patience, killSignal: 'SIGKILL', maxBuffer: Infinity };
    const { error, status, stdout, stderr } = spawnSync(program, args, { ...options, ...limit });
    if (error?.code !== 'EPIPE') assert.ifError(error); // It need not wait for its input.
    return { status, stdout, stderr };
  }

  // The same for toolgate. `under` is a command that runs it.
  run(args, { under = [], ...options } = {}) {
    return this.execute([...under, this.binary, ...args], options);
  }

  // The standard output of a toolgate command that must succeed.
  output(args, options) {
    const { status, stdout, stderr } = this.run(args, options);
    assert.equal(status, 0, `toolgate ${args.join(' ')}: ${stdout}${stderr}`);
    return stdout;
  }

  // What such a command prints with --json.
  report([command, ...args], options) {
    return JSON.parse(this.output([command, '--json', ...args], options));
  }

  // Starts toolgate on pipes. If it is still running when the test ends, it is killed.
  start(args, { under = [], cwd } = {}) {
    const [program, ...rest] = [...under, this.binary, ...args];
    const child = spawn(program, rest, this.spawnOptions(cwd));
    const exit = once(child, 'exit');
    this.defer(() => {
      child.kill('SIGKILL');
      return exit;
    });
    return child;
  }

  // One object for each call in the audit trail, but for the record of a `run` itself.
  log() {
    const calls = this.output(['log', '--json']).split('\n').filter(Boolean).map(JSON.parse);
    return calls.filter(({ identity }) => identity !== 'host::run');
  }

  grants() {
    return JSON.parse(this.output(['grants', '--json'])).grants;
  }

  git(args, { cwd = '.' } = {}) {
    const settings = ['user.name=Test', 'user.email=a@example.test', 'protocol.file.allow=always'];
    return execFileSync('git', [...settings.flatMap((setting) => ['-c', setting]), ...args], {
      ...this.spawnOptions(cwd),
      encoding: 'utf8',
      stdio: 'pipe',
    });
  }
}
