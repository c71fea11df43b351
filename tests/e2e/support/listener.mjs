// `toolgate serve --listen`, and a client that writes its own HTTP requests.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

import { modernMeta, modernVersion } from './modern.mjs';
import { patience, until } from './wait.mjs';

export const tokens = ['decoy-token-of-ada-7f31c9', 'decoy-token-of-bob-02be54'];

export class Listener {
  stderr = '';

  // It takes both `tokens`, unless `args` has --no-auth.
  static async start(scratch, args = [], { under = [] } = {}) {
    const withTokens = args.includes('--no-auth') ? [] : ['env', `TOOLGATE_TOKEN=${tokens}`];
    const serve = ['serve', '--listen', '127.0.0.1:0', ...args];
    const gate = scratch.start(serve, { under: [...under, ...withTokens] });
    const listener = new Listener();
    let ended = false;
    gate.stderr.on('data', (chunk) => (listener.stderr += chunk)).on('end', () => (ended = true));
    listener.url = await until('the gate to listen', () => {
      if (ended) throw new Error(`the gate ended: ${listener.stderr}`);
      return /listening on (\S+)\n/.exec(listener.stderr)?.[1];
    });
    listener.port = new URL(listener.url).port;
    return listener;
  }
}

export class HttpWire {
  #lastId = 0;
  nextSignal; // Drops the next exchange's connection.

  // With `token: null` it sends none. `tls` is for https.request.
  static async connect({ url }, era, { token = tokens[0], tls, capabilities } = {}) {
    const wire = Object.assign(new HttpWire(), { url, era, tls, capabilities });
    wire.headers = {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      authorization: token && `Bearer ${token}`,
      'mcp-protocol-version': era === 'modern' ? modernVersion : '2025-11-25',
    };
    if (era === 'modern') return wire;

    const clientInfo = { name: 'test-wire', version: '1' };
    const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo };
    const { headers } = await wire.request('initialize', params);
    wire.headers['mcp-session-id'] = headers['mcp-session-id'];
    await wire.exchange('POST', { method: 'notifications/initialized' });
    return wire;
  }

  // Resolves to {status, headers, body}. A header that `changes` sets to null is left out.
  async exchange(method, message, changes = {}) {
    const fields = Object.entries({ ...this.headers, ...changes }).filter(([, value]) => value);
    const options = { method, headers: Object.fromEntries(fields), agent: false, ...this.tls };
    options.signal = this.nextSignal ?? AbortSignal.timeout(patience);
    this.nextSignal = undefined;
    const request = (this.url.startsWith('https:') ? https : http).request(this.url, options);
    request.end(message && JSON.stringify({ jsonrpc: '2.0', ...message }));
    const [response] = await once(request, 'response');
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }

  // The same, with the reply's `result` or `error` if there is one.
  async request(method, params = {}, changes = {}) {
    const isModern = this.era === 'modern';
    const _meta = isModern ? modernMeta(this.capabilities) : params._meta;
    const mirrored = isModern
      ? { 'mcp-method': method, 'mcp-name': params.name ?? params.taskId }
      : {};
    const message = { id: ++this.#lastId, method, params: { ...params, _meta } };
    const answer = await this.exchange('POST', message, { ...mirrored, ...changes });
    const last = answer.body.match(/(?<=^|^data: ?)\{.*/gm)?.at(-1);
    return { ...answer, ...(last && JSON.parse(last)) };
  }

  call(name, args, changes) {
    return this.request('tools/call', { name, arguments: args }, changes);
  }
}
