// Runs toolgate on a real terminal, in a tmux server of the test's own.
import { execFileSync } from 'node:child_process';
import path from 'node:path';

import { until } from './wait.mjs';

let opened = 0;

export class Terminal {
  #scratch;
  #socketName = `tmux-${++opened}`;

  // An interactive bash with job control, in which $TOOLGATE is the binary.
  static async withShell(scratch) {
    const shell = [`TOOLGATE=${scratch.binary}`, 'PS1=outer> ', 'bash', '--norc'];
    const terminal = new Terminal(scratch, shell, 'env');
    await terminal.untilShown(/outer>/);
    return terminal;
  }

  constructor(scratch, args, program = scratch.binary) {
    this.#scratch = scratch;
    const script = '"$@"; echo "[exit $?]"; read -r _';
    const size = ['-x', '200', '-y', '24'];
    this.#tmux('new-session', '-d', ...size, 'sh', '-c', script, 'sh', program, ...args);
    scratch.defer(() => this.#tmux('kill-server'));
  }

  #tmux(...args) {
    const socket = path.join(this.#scratch.root, this.#socketName);
    const options = { ...this.#scratch.spawnOptions(), encoding: 'utf8' };
    return execFileSync('tmux', ['-S', socket, '-f', '/dev/null', ...args], options);
  }

  // With '-e', colours are kept as escapes.
  screen(...flags) {
    return this.#tmux('capture-pane', '-p', '-J', '-S', '-', ...flags);
  }

  untilShown(pattern) {
    return until(`${pattern} on the terminal`, () => pattern.exec(this.screen())).catch((cause) => {
      throw new Error(`${cause.message}:\n${this.screen().trimEnd()}`);
    });
  }

  // Each key is text, or a name that tmux knows, such as Enter.
  press(...keys) {
    this.#tmux('send-keys', ...keys);
  }

  type(line) {
    this.press('-l', line);
    this.press('Enter');
  }

  resize(rows, columns) {
    this.#tmux('resize-window', '-y', String(rows), '-x', String(columns));
  }

  async exitStatus() {
    return Number((await this.untilShown(/\[exit (\d+)\]/))[1]);
  }
}
