// Written by `toolgate init`, and removed by `toolgate init --undo`.
// It sets opencode's shell, and puts each prompt, tool call and result before the gate.
// Whatever goes wrong throws, and that blocks the call.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';

const command = ['toolgate', 'hook', 'opencode'];
const shell = 'toolgate-shell';
const timeoutSeconds = 660;

function askGate(call) {
  return new Promise((resolve, reject) => {
    const gate = spawn(command[0], command.slice(1), { cwd: call.cwd });
    const timer = setTimeout(() => gate.kill('SIGKILL'), timeoutSeconds * 1000);
    const block = (reason) => {
      clearTimeout(timer);
      reject(new Error(`toolgate blocked this call: ${reason}`));
    };
    let answer = '';
    let errors = '';
    gate.on('error', (error) => block(error.message));
    gate.stdout.setEncoding('utf8').on('data', (text) => { answer += text; });
    gate.stderr.setEncoding('utf8').on('data', (text) => { errors += text; });
    gate.on('close', (status, signal) => {
      clearTimeout(timer);
      if (status === 0) resolve(answer.trim());
      else block(errors.trim() || `its hook ended with ${signal ?? status}`);
    });
    // If the gate stops reading, its exit status says why.
    gate.stdin.on('error', () => {});
    gate.stdin.end(JSON.stringify(call));
  });
}

export const Toolgate = async ({ directory, client }) => {
  let settings = {};
  const parents = new Map();
  // A subagent shares its session's answers and sandbox.
  const topOf = (id) => (parents.has(id) ? topOf(parents.get(id)) : id);
  const describe = ({ tool, sessionID, callID }, args) => ({
    tool, sessionID: topOf(sessionID), callID, args, cwd: directory, shell: settings.shell,
  });
  const tell = (message) => {
    if (process.argv.includes('run')) console.error(message);
    client?.tui.showToast({ body: { message, variant: 'warning' } }).catch(() => {});
  };

  return {
    config: async (config) => {
      settings = config;
      if (existsSync(shell)) config.shell = shell;
    },
    event: async ({ event }) => {
      const { id, parentID } = event.properties?.info ?? {};
      if (event.type === 'session.created' && parentID) parents.set(id, parentID);
    },
    // A prompt only vouches for what it names, so it goes on whatever happens here.
    'chat.message': async ({ sessionID }, { parts }) => {
      const typed = parts.filter((part) => part.type === 'text' && !part.synthetic);
      await askGate({
        ...describe({ sessionID }),
        hook_event_name: 'chat.message',
        agent_id: parents.has(sessionID) ? sessionID : undefined,
        prompt: typed.map((part) => part.text).join('\n'),
      }).catch(() => {});
    },
    'tool.execute.before': async (call, output) => {
      const answer = await askGate(describe(call, output.args));
      if (answer === '') return;
      const { decision, reason, args, systemMessage } = JSON.parse(answer);
      if (systemMessage) tell(systemMessage);
      if (decision !== 'allow') throw new Error(reason ?? 'toolgate blocked this call');
      if (args === undefined) return;
      // opencode goes on with the object that it passed in.
      for (const name of Object.keys(output.args)) delete output.args[name];
      Object.assign(output.args, args);
    },
    'tool.execute.after': async (call, result) => {
      // That of an MCP tool has only `content`.
      const response = typeof result?.output === 'string' ? result.output : result?.content;
      if (response === undefined) return;
      const answer = await askGate({
        ...describe(call, call.args),
        hook_event_name: 'tool.execute.after',
        tool_response: response,
      });
      if (answer !== '') result.output = JSON.parse(answer).output;
    },
  };
};
