// The "client" that the suite's client mode starts: an agent of the scenario's era in front of
// `toolgate serve --url`, and a user who runs `toolgate login` when the gate says to. The suite
// sees only the gate. This uses no SDK, since the suite starts dozens of it at once.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';

import { modernMeta, modernVersion } from '../support/modern.mjs';
import { officialFile, scoredScenarios } from './suite.mjs';

const url = process.argv.at(-1);
const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_PROTOCOL_VERSION: version } =
  process.env;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');
if (!scoredScenarios(version, 'client').includes(scenario)) process.exit();
if (scenario === 'auth/basic-cimd') {
  context.client_id = 'https://conformance-test.local/client-metadata.json'; // Never fetched.
}

const isModern = version === modernVersion;
const capabilities = { elicitation: {}, sampling: {}, roots: {} };
const maxLogins = 3;

const home = fs.mkdtempSync(path.resolve('../driver-'));
const project = path.join(home, 'project');
const policy = [
  'tools.allow = ["mcp:remote", "host::sampling", "host::read_resource"]',
  'read.allow = ["/path/to"]', // A scenario's made-up resource lies there.
  '[servers.remote]',
  `url = "${url}"`,
  ...['client_id', 'client_secret']
    .filter((key) => context[key])
    .map((key) => `oauth.${key} = "${context[key]}"`),
];
fs.mkdirSync(project);
fs.mkdirSync(path.join(home, '.config/toolgate'), { recursive: true });
fs.writeFileSync(path.join(home, '.config/toolgate/policy.toml'), policy.join('\n'));

function toolgate(...args) {
  const env = { ...process.env, HOME: home, BROWSER: officialFile('browser.mjs') };
  return spawn(process.env.TOOLGATE, args, { cwd: project, env, stdio: ['pipe', 'pipe', 2] });
}

// The user accepts a form as it is filled in at first.
function fillIn({ params }) {
  const fields = Object.entries(params.requestedSchema.properties);
  const content = fields.map(([name, field]) => [name, field.default ?? true]);
  return { action: 'accept', content: Object.fromEntries(content) };
}

class Session {
  needsLogin = false;
  #gate = toolgate('serve', '--name', 'remote', '--url', url);
  #awaited = [];

  constructor() {
    readline.createInterface({ input: this.#gate.stdout }).on('line', (line) => {
      console.error(line.slice(0, 400));
      this.needsLogin ||= line.includes('toolgate login');
      const message = JSON.parse(line);
      if (!message.method) this.#awaited[message.id](message.result ?? {});
      if (message.method === 'elicitation/create') {
        this.send({ id: message.id, result: fillIn(message) });
      }
    });
  }

  send(message) {
    this.#gate.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  // Resolves to the result, which is empty after an error.
  async request(method, params = {}) {
    const _meta = isModern ? modernMeta(capabilities) : undefined;
    const result = await new Promise((resolve) => {
      this.send({ id: this.#awaited.push(resolve) - 1, method, params: { ...params, _meta } });
    });
    if (result.resultType !== 'input_required') return result;

    const questions = Object.entries(result.inputRequests);
    const inputResponses = Object.fromEntries(questions.map(([key, one]) => [key, fillIn(one)]));
    return this.request(method, { ...params, inputResponses, requestState: result.requestState });
  }

  close() {
    this.#gate.stdin.end();
    return once(this.#gate, 'close');
  }
}

function sampleCall({ name, inputSchema: { properties = {}, required = [] } }) {
  const samples = { number: 2, integer: 2, boolean: true, string: 'text' };
  const values = required.map((key) => [key, samples[properties[key]?.type]]);
  return { name, arguments: Object.fromEntries(values) };
}

async function useEverything(session) {
  if (!isModern) {
    const clientInfo = { name: 'driver', version: '1' };
    await session.request('initialize', { protocolVersion: version, capabilities, clientInfo });
    session.send({ method: 'notifications/initialized' });
  }
  const { tools = [] } = await session.request('tools/list');
  for (const call of context.toolCalls ?? tools.map(sampleCall)) {
    await session.request('tools/call', call);
  }
  for (const { name } of (await session.request('prompts/list')).prompts ?? []) {
    await session.request('prompts/get', { name });
  }
  for (const { uri } of (await session.request('resources/list')).resources ?? []) {
    await session.request('resources/read', { uri });
  }
}

for (let logins = 0; ; logins += 1) {
  const session = new Session();
  await useEverything(session);
  await session.close();
  if (!session.needsLogin || logins === maxLogins) break;

  const login = toolgate('login', 'remote');
  login.stdout.pipe(process.stderr);
  const [status] = await once(login, 'close');
  if (status !== 0) break;
}
