// A whole team's set-up on loopback: a provider, a server, replicas of the gateway and nginx.
import { once } from 'node:events';
import { text as readText } from 'node:stream/consumers';

import { HttpWire } from '../../support/listener.mjs';
import { freePort } from '../../support/network.mjs';
import { Scratch } from '../../support/scratch.mjs';
import { Site } from '../../support/sites.mjs';
import { until } from '../../support/wait.mjs';
import { PlayedBrowser } from './people.mjs';
import { startNginx } from './programs.mjs';
import { Provider } from './provider.mjs';

export const usualRules = `
[tools]
default = "deny"
allow = ["mcp:ops:read_ticket", "mcp:ops:slow"]
ask = ["mcp:ops:comment"]

[[groups.dev.rule]]
tool = "mcp:ops:deploy"
verdict = "ask"
approvers = ["group:oncall"]

[groups.oncall.tools]
allow = ["mcp:ops:restart"]
`;

export const textOf = ({ result, content }) => (result?.content ?? content)?.[0]?.text;

// Each of its tools notes its `label`. `slow` then waits for `release`.
export class OpsServer {
  ran = [];
  description = 'A tool of the operations team.';
  onCall = () => {};
  #released = new Promise((resolve) => (this.release = resolve));

  static async start(scratch) {
    const server = new OpsServer();
    server.site = await Site.start(scratch, { handler: (...both) => server.#handle(...both) });
    const address = server.site.url('127.0.0.1', '/mcp');
    server.declaration = `[servers.ops]\nurl = "${address}"\nprefix = false`;
    return server;
  }

  async #handle(request, response) {
    const body = await readText(request).catch(() => '');
    if (body === '') return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(body);
    if (id === undefined) return response.writeHead(202).end();
    const result = await this.#result(method, params);
    const outcome = result ? { result } : { error: { code: -32601, message: 'no such method' } };
    response.setHeader('content-type', 'application/json');
    return response.end(JSON.stringify({ jsonrpc: '2.0', id, ...outcome }));
  }

  async #result(method, params) {
    if (method === 'initialize') {
      const serverInfo = { name: 'ops', version: '1' };
      return { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo };
    }
    if (method === 'tools/list') {
      const names = ['read_ticket', 'slow', 'comment', 'deploy', 'restart', 'wipe'];
      const { description } = this;
      return {
        tools: names.map((name) => ({ name, description, inputSchema: { type: 'object' } })),
      };
    }
    if (method !== 'tools/call') return undefined;
    this.ran.push(params.arguments?.label);
    this.onCall(params);
    if (params.name === 'slow') await this.#released;
    return { content: [{ type: 'text', text: params.arguments?.says ?? `${params.name} ran` }] };
  }
}

export class Team {
  replicas = [];

  // With no `postgres` there is one gateway, with this machine's store. `rules` and `gateway` are
  // policy text, or functions of the team that resolve to it.
  static async start(t, { postgres, hasNginx, rules = usualRules, gateway = '', env } = {}) {
    const team = Object.assign(new Team(), { scratch: new Scratch(t), postgres });
    const { scratch } = team;
    const port = await freePort();
    team.origin = `http://127.0.0.1:${port}`;
    team.url = `${team.origin}/mcp`;
    team.provider = await Provider.start(scratch, team.url);
    team.ops = await OpsServer.start(scratch);
    team.store = postgres ? ['--store', postgres.newDatabase()] : [];
    Object.assign(scratch.env, { PAGE_SECRET: 'decoy-secret-of-the-page' }, env);
    const written = (part) => (typeof part === 'function' ? part(team) : part);
    team.gatewayTable = `
      [gateway]
      issuer = "${team.provider.url}"
      audience = "${team.url}"
      scopes = ["tools"]
      client_id = "page"
      client_secret = "\${PAGE_SECRET}"
      ${await written(gateway)}`;
    team.writePolicy(await written(rules));

    const first = team.addReplica(hasNginx ? 0 : port);
    await Promise.all([first, postgres && team.addReplica()]);
    team.replicas.sort((one, other) => (other.port === port) - (one.port === port));
    if (hasNginx)
      await startNginx(scratch, port, team.replicas, await written(hasNginx.more ?? ''));
    return team;
  }

  writePolicy(rules) {
    this.scratch.write('team.toml', [rules, this.ops.declaration, this.gatewayTable].join('\n'));
  }

  async addReplica(port = 0) {
    const args = ['--policy', 'team.toml', '--listen', `127.0.0.1:${port}`, ...this.store];
    const child = this.scratch.start(['serve', ...args]);
    const replica = { log: '', exit: once(child, 'exit'), pid: child.pid };
    replica.stop = (signal) => (child.kill(signal), replica.exit);
    child.stderr.on('data', (chunk) => (replica.log += chunk));
    replica.url = await until('a replica to listen', () => {
      if (child.exitCode !== null) throw new Error(`the gateway ended: ${replica.log}`);
      return /listening on (\S+)\n/.exec(replica.log)?.[1];
    });
    replica.port = Number(new URL(replica.url).port);
    replica.get = (path) => fetch(new URL(path, replica.url));
    this.replicas.push(replica);
    return replica;
  }

  wire(name, era = 'legacy', at = this) {
    return HttpWire.connect(at, era, { token: this.provider.token(name) });
  }

  async browser(name) {
    const browser = new PlayedBrowser(name, this.origin);
    const { status, text } = await browser.go('/sign-in');
    if (status !== 200) throw new Error(text);
    return browser;
  }

  run(...args) {
    return this.scratch.run([...args, ...this.store]);
  }

  output(...args) {
    return this.scratch.output([...args, ...this.store]);
  }

  log() {
    return this.output('log', '--json').split('\n').filter(Boolean).map(JSON.parse);
  }

  sql(statement) {
    return this.postgres.sql(this.store[1], `SET search_path = toolgate; ${statement}`);
  }
}
