// An MCP server that writes down each call that it runs, and fails in the way that a call names.
// Its one argument is the file for those notes.
import fs from 'node:fs';
import readline from 'node:readline';

const notes = fs.openSync(process.argv[2], 'a');
const tools = ['work', 'wipe', 'open', 'toggled', 'asked', 'granted'];

const line = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
const send = (message) => process.stdout.write(line(message));
const lines = readline.createInterface({ input: process.stdin });

const faults = {
  'server is killed': () => process.kill(process.pid, 'SIGKILL'),
  'server hangs'() {},
  'server floods'(reply) {
    const log = line({ method: 'notifications/message', params: { level: 'info', data: 'noise' } });
    process.stderr.write('noise\n'.repeat(2000));
    process.stdout.write(`${log.repeat(5000)}not JSON\n${line(reply).repeat(50)}`);
  },
  'server stops reading'(reply) {
    lines.pause();
    setTimeout(() => lines.resume(), 1000);
    send(reply);
  },
  'agent stops reading'(reply) {
    reply.result.content.push({ type: 'text', text: 'more than a pipe holds '.repeat(50_000) });
    send(reply);
  },
};

lines.on('line', (text) => {
  const { id, method, params } = JSON.parse(text);
  if (method === 'initialize') {
    const { protocolVersion } = params;
    const serverInfo = { name: 'faulty', version: '1' };
    send({ id, result: { protocolVersion, capabilities: { tools: {}, logging: {} }, serverInfo } });
  } else if (method === 'tools/list') {
    const inputSchema = { type: 'object' };
    send({ id, result: { tools: tools.map((name) => ({ name, inputSchema })) } });
  } else if (method === 'tools/call') {
    const { call, fault } = params.arguments;
    fs.writeSync(notes, `${call}\n`);
    (faults[fault] ?? send)({ id, result: { content: [{ type: 'text', text: `ran ${call}` }] } });
  } else if (id !== undefined) {
    send({ id, result: {} });
  }
});
