// Stands in for an agent that calls `toolgate hook`, in that agent's own shapes.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

const preToolUse = {
  input: (tool, args, session) => ({
    session_id: session,
    hook_event_name: 'PreToolUse',
    permission_mode: 'default',
    tool_name: tool,
    tool_input: args,
  }),
  read: ({ hookSpecificOutput: output }) => ({
    says: output.permissionDecision ?? 'nothing',
    reason: output.permissionDecisionReason,
    args: output.updatedInput,
  }),
};

const dialects = {
  claude: { ...preToolUse, shell: 'Bash', allow: 'allow' },
  codex: { ...preToolUse, shell: 'Bash', allow: 'nothing' },
  gemini: {
    input: (...call) => ({ ...preToolUse.input(...call), hook_event_name: 'BeforeTool' }),
    read: ({ decision, reason, hookSpecificOutput }) => ({
      says: decision ?? 'nothing',
      reason,
      args: hookSpecificOutput?.tool_input,
    }),
    shell: 'run_shell_command',
    allow: 'allow',
  },
  opencode: {
    input: (tool, args, session) => ({ tool, args, sessionID: session, callID: 'call' }),
    read: ({ decision, reason, args }) => ({ says: decision, reason, args }),
    shell: 'bash',
    allow: 'allow',
  },
};

export const agentNames = Object.keys(dialects);

export class HookCaller {
  constructor(scratch, agent) {
    this.scratch = scratch;
    this.agent = agent;
    this.dialect = dialects[agent];
    this.allow = this.dialect.allow; // What an allowed call is answered.
  }

  input(tool, args, { session = 'one', ...fields } = {}) {
    const input = this.dialect.input(tool, args, session);
    return JSON.stringify({ ...input, cwd: this.scratch.project, ...fields });
  }

  // Resolves to {says, reason, args}, and a `notice` for the person.
  // `says` is "blocked" for a failure that blocks.
  async send(input, { flags = [], under } = {}) {
    const child = this.scratch.start(['hook', this.agent, ...flags], { under });
    this.lastChild = child;
    child.stdin.on('error', () => {});
    if (input !== undefined) child.stdin.end(input);
    const [stdout, stderr, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'exit'),
    ]);
    if (status === 2 && stderr) return { says: 'blocked', reason: stderr };
    assert.equal(status, 0, stderr);
    if (!stdout) return { says: 'nothing' };
    const { systemMessage: notice, ...answer } = JSON.parse(stdout);
    return Object.defineProperty(this.dialect.read(answer), 'notice', { value: notice });
  }

  call(tool, args, { flags, under, ...fields } = {}) {
    return this.send(this.input(tool, args, fields), { flags, under });
  }

  shell(command, options) {
    return this.call(this.dialect.shell, { command }, options);
  }

  async says(command, options) {
    return (await this.shell(command, options)).says;
  }
}
