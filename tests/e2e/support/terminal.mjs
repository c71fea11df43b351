// Runs toolgate on a real terminal, in a tmux server of the test's own.
import { execFileSync } from 'node:child_process';
import path from 'node:path';

import { binary } from './scratch.mjs';
import { until } from './wait.mjs';

export class Terminal {
  #scratch;

  constructor(scratch, args) {
    this.#scratch = scratch;
    const script = '"$@"; echo "[exit $?]"; read -r _';
    this.#tmux('new-session', '-d', '-x', '200', 'sh', '-c', script, 'sh', binary, ...args);
    scratch.defer(() => this.#tmux('kill-server'));
  }

  #tmux(...args) {
    const { root, project, env } = this.#scratch;
    const socket = path.join(root, 'tmux');
    const options = { cwd: project, env, encoding: 'utf8' };
    return execFileSync('tmux', ['-S', socket, '-f', '/dev/null', ...args], options);
  }

  screen() {
    return this.#tmux('capture-pane', '-p', '-J', '-S', '-');
  }

  untilShown(pattern) {
    return until(`${pattern} on the terminal`, () => pattern.exec(this.screen()));
  }

  // Each key is text, or a name that tmux knows, such as Enter.
  press(...keys) {
    this.#tmux('send-keys', ...keys);
  }

  async exitStatus() {
    return Number((await this.untilShown(/\[exit (\d+)\]/))[1]);
  }
}
