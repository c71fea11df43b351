// Stands in for Claude Code after `init`: it calls the hooks and the shell that the settings name,
// with the lines that the real one gives them.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { text } from 'node:stream/consumers';

import { quote } from './host.mjs';
import { WiringScratch } from './wiring.mjs';

export const settingsFile = '~/.claude/settings.json';
export const isInSandbox = 'printenv TOOLGATE_GATE'; // It fails anywhere else.
export const dotenvSecret = 'decoy-dotenv-4711-value';

// A repository with a secret, in a home with a key.
export function projectWithSecrets(t, ids) {
  const scratch = new WiringScratch(t, ids);
  scratch.env.PATH += `:${path.dirname(process.execPath)}:/usr/bin:/bin`;
  scratch.env.DECOY_TOKEN = 'decoy-variable-4711';
  scratch.write('.env', `API_KEY=${dotenvSecret}\n`);
  scratch.write('~/.ssh/id_ed25519', 'decoy-ssh-key\n');
  scratch.makeFolder('../tmp');
  scratch.git(['init']);
  return scratch;
}

export class StandInClaude {
  #calls = 0;

  // `rules` go into toolgate.local.toml.
  static wired(t, { ids, rules, settings } = {}) {
    const scratch = projectWithSecrets(t, ids);
    if (settings) scratch.write(settingsFile, JSON.stringify(settings));
    scratch.init('claude');
    if (rules) {
      scratch.write('toolgate.local.toml', rules);
      scratch.output(['trust']);
    }
    return new StandInClaude(scratch);
  }

  // `under` is a command that runs its hooks and its shell.
  constructor(scratch, { project = scratch.project, session = 'one', under = [] } = {}) {
    Object.assign(this, { scratch, project, session, under, cwd: project });
    this.settings = scratch.readJson(settingsFile);
    this.env = { ...this.settings.env, CLAUDE_CODE_ENTRYPOINT: 'cli' };
  }

  #start(command, env) {
    const [program, ...args] = [...this.under, ...command];
    const options = this.scratch.spawnOptions(this.cwd);
    return spawn(program, args, { ...options, env: { ...options.env, ...this.env, ...env } });
  }

  // Resolves to what the hook of that event prints, as an object.
  async #hook(event, tool, args, more) {
    const { command } = this.settings.hooks[event].at(-1).hooks[0];
    const child = this.#start(['/bin/sh', '-c', command], { CLAUDE_PROJECT_DIR: this.project });
    const call = { hook_event_name: event, tool_name: tool, tool_input: args, ...more };
    const common = { session_id: this.session, cwd: this.cwd, permission_mode: 'default' };
    child.stdin.on('error', () => {}).end(JSON.stringify({ ...common, ...call }));
    const streams = [text(child.stdout), text(child.stderr)];
    const [[status], stdout, stderr] = await Promise.all([once(child, 'exit'), ...streams]);
    if (status === 2) return { blocked: stderr };
    assert.equal(status, 0, stderr);
    return JSON.parse(stdout || '{}');
  }

  // Resolves to {says, reason, args, notice}.
  async before(tool, args, more) {
    const answer = await this.#hook('PreToolUse', tool, args, more);
    const output = answer.hookSpecificOutput ?? {};
    return {
      says: answer.blocked ? 'blocked' : (output.permissionDecision ?? 'nothing'),
      reason: answer.blocked ?? output.permissionDecisionReason,
      args: output.updatedInput ?? args,
      notice: answer.systemMessage,
    };
  }

  // Any other event, such as a prompt.
  async tell(event, fields, tool, args) {
    assert.deepEqual(await this.#hook(event, tool, args, fields), {});
  }

  // Resolves to the result that the model would get.
  async after(tool, args, result) {
    const answer = await this.#hook('PostToolUse', tool, args, { tool_response: result });
    assert.equal(answer.blocked, undefined);
    return answer.hookSpecificOutput?.updatedToolOutput ?? result;
  }

  // The shell alone. `ended` resolves to {status, signal, output}, and moves `cwd` on.
  startShell(command) {
    const file = this.scratch.path(`../tmp/claude-${++this.#calls}-cwd`);
    const line = `true && eval ${quote(command)} < /dev/null && pwd -P >| ${file}`;
    const child = this.#start([this.env.CLAUDE_CODE_SHELL, '-c', line]);
    const shell = { child, output: '' };
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding('utf8').on('data', (chunk) => (shell.output += chunk));
    // What a command leaves running may keep the pipes open.
    const closed = once(child, 'close');
    shell.ended = once(child, 'exit').then(async ([status, signal]) => {
      await Promise.race([closed, new Promise((resolve) => setTimeout(resolve, 200))]);
      if (this.scratch.exists(file)) this.cwd = this.scratch.read(file).trim();
      return { status, signal, output: shell.output };
    });
    return shell;
  }

  // The hook and then the shell, as if the person said yes wherever Claude Code asks.
  async run(command) {
    const answer = await this.before('Bash', { command });
    if (['deny', 'blocked'].includes(answer.says)) return { ...answer, output: answer.reason };
    return { ...answer, ...(await this.startShell(answer.args.command).ended) };
  }

  // The output of a command that must run unasked, and succeed.
  async output(command) {
    const { says, status, output } = await this.run(command);
    assert.deepEqual({ says, status }, { says: 'allow', status: 0 }, `${command}: ${output}`);
    return output;
  }
}

// The line that a refusal tells the model to run.
export const ticketIn = (output) =>
  /^ {2}(toolgate ask .*)$/m.exec(output)?.[1] ?? assert.fail(`no line to run in: ${output}`);
