// Written by `toolgate init`, and removed by `toolgate init --undo`.
// It puts each tool call before the gate. Whatever goes wrong throws, and that blocks the call.
import { spawn } from 'node:child_process';

const command = ['toolgate', 'hook', 'opencode'];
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

export const Toolgate = async ({ directory }) => ({
  'tool.execute.before': async ({ tool, sessionID, callID }, output) => {
    const answer = await askGate({ tool, sessionID, callID, args: output.args, cwd: directory });
    if (answer === '') return;
    const { decision, reason, args } = JSON.parse(answer);
    if (decision !== 'allow') throw new Error(reason ?? 'toolgate blocked this call');
    if (args === undefined) return;
    // opencode goes on with the object that it passed in.
    for (const name of Object.keys(output.args)) delete output.args[name];
    Object.assign(output.args, args);
  },
});
