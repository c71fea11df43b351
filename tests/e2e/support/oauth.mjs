// A strict authorization server and the MCP server that it protects, both on loopback.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { text as readText } from 'node:stream/consumers';

import { until } from './wait.mjs';

const fresh = (kind) => `${kind}-${randomBytes(12).toString('hex')}`;
const refusal = (error, error_description) => ({ status: 400, json: { error, error_description } });

// `handle` takes {method, url, headers, body} and gives {status, headers, json}. Gives the origin.
async function listen(scratch, handle) {
  const server = http.createServer(async (request, response) => {
    const { method, headers } = request;
    const url = new URL(request.url, `http://${headers.host}`);
    const body = await readText(request).catch(() => undefined);
    if (body === undefined) return;
    const reply = (await handle({ method, url, headers, body })) ?? { status: 404 };
    const type = reply.json && { 'content-type': 'application/json' };
    response.writeHead(reply.status ?? 200, { ...type, ...reply.headers });
    response.end(JSON.stringify(reply.json));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scratch.defer(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

// It approves at once. Each refresh token works once, and a second use ends every token.
export class Issuer {
  path = '';
  metadataPath = '/.well-known/oauth-authorization-server';
  metadata = {}; // Over the usual.
  lifetime = 3600;
  isDown = false;
  beforeRefresh = () => {};

  clients = new Map();
  registrations = [];
  authorizations = [];
  tokenRequests = [];
  issued = [];
  accessTokens = new Map();
  refreshTokens = new Map();
  #codes = new Map();

  static async start(scratch, settings) {
    const issuer = Object.assign(new Issuer(), settings);
    issuer.origin = await listen(scratch, (request) => issuer.#handle(request));
    issuer.url = issuer.origin + issuer.path;
    return issuer;
  }

  get refreshes() {
    return this.tokenRequests.filter((form) => form.grant_type === 'refresh_token');
  }

  #handle({ url, headers, body }) {
    if (url.pathname === this.metadataPath) return { json: this.#metadata() };
    if (url.pathname === '/register') return this.#register(JSON.parse(body));
    if (url.pathname === '/authorize') return this.#authorize(Object.fromEntries(url.searchParams));
    if (url.pathname !== '/token') return undefined;
    return this.#token(Object.fromEntries(new URLSearchParams(body)), headers.authorization);
  }

  #metadata() {
    return {
      issuer: this.url,
      authorization_endpoint: `${this.origin}/authorize`,
      token_endpoint: `${this.origin}/token`,
      registration_endpoint: `${this.origin}/register`,
      code_challenge_methods_supported: ['S256'],
      token_endpoint_auth_methods_supported: ['none'],
      authorization_response_iss_parameter_supported: true,
      ...this.metadata,
    };
  }

  #register(wish) {
    this.registrations.push(wish);
    const client = { ...wish, client_id: fresh('client') };
    if (wish.token_endpoint_auth_method !== 'none') client.client_secret = fresh('a+b: secret');
    this.clients.set(client.client_id, client);
    return { status: 201, json: client };
  }

  #authorize(query) {
    this.authorizations.push(query);
    const client = this.clients.get(query.client_id);
    if (!client?.redirect_uris.includes(query.redirect_uri)) return refusal('invalid_client');
    if (query.code_challenge_method !== 'S256') return refusal('invalid_request');
    const code = fresh('code');
    this.#codes.set(code, query);
    const answer = new URLSearchParams({ code, state: query.state, iss: this.#metadata().issuer });
    return { status: 302, headers: { location: `${query.redirect_uri}?${answer}` } };
  }

  #clientOf(form, authorization) {
    const inForm = form.client_secret ? 'client_secret_post' : 'none';
    const [id, secret] = authorization
      ? atob(authorization.replace('Basic ', '')).split(':').map(decodeURIComponent)
      : [form.client_id, form.client_secret];
    const client = this.clients.get(id);
    const method = authorization ? 'client_secret_basic' : inForm;
    return client?.token_endpoint_auth_method === method && client.client_secret === secret && id;
  }

  async #token(form, authorization) {
    this.tokenRequests.push(form);
    if (this.isDown) return { status: 503 };
    const isRefresh = form.grant_type === 'refresh_token';
    const grant = isRefresh ? await this.#spendRefreshToken(form) : this.#spendCode(form);
    if (!grant) return refusal('invalid_grant', `${form.refresh_token ?? form.code} is unknown`);
    if (this.#clientOf(form, authorization) !== grant.client_id) return refusal('invalid_client');
    if (form.resource !== grant.resource) return refusal('invalid_target');
    const [access_token, refresh_token] = [fresh('access'), fresh('refresh')];
    this.issued.push(access_token, refresh_token);
    this.accessTokens.set(access_token, grant);
    this.refreshTokens.set(refresh_token, grant);
    const expires_in = this.lifetime;
    return { json: { access_token, refresh_token, token_type: 'Bearer', expires_in } };
  }

  #spendCode({ code, code_verifier = '', redirect_uri }) {
    const grant = this.#codes.get(code);
    this.#codes.delete(code);
    const challenge = createHash('sha256').update(code_verifier).digest('base64url');
    return grant?.code_challenge === challenge && grant.redirect_uri === redirect_uri && grant;
  }

  async #spendRefreshToken({ refresh_token }) {
    await this.beforeRefresh();
    const grant = this.refreshTokens.get(refresh_token);
    if (!this.refreshTokens.delete(refresh_token)) this.revokeAll();
    return grant;
  }

  revokeAll() {
    this.accessTokens.clear();
    this.refreshTokens.clear();
  }
}

// Its tool `look` needs the scope `read`, and `change` needs `write`. Both give back the token.
export class ProtectedServer {
  metadataPath = '/.well-known/oauth-protected-resource/mcp';
  metadata = {};
  namesMetadata = true;
  refusesAll = false;

  calls = []; // The {name, token} of each that ran.
  refused = []; // The method of each request that got a 401.

  static async start(scratch, issuer, settings) {
    const server = Object.assign(new ProtectedServer(), { issuer }, settings);
    server.origin = await listen(scratch, (request) => server.#handle(request));
    server.url = `${server.origin}/mcp`;
    return server;
  }

  #challenge(status, parameters) {
    const place = `, resource_metadata="${this.origin}${this.metadataPath}"`;
    const value = `Bearer ${parameters}${this.namesMetadata ? place : ''}`;
    return { status, headers: { 'www-authenticate': value } };
  }

  #handle({ method: verb, url, headers, body }) {
    if (url.pathname === this.metadataPath) {
      const usual = { resource: this.url, authorization_servers: [this.issuer.url] };
      return { json: { ...usual, ...this.metadata } };
    }
    if (url.pathname !== '/mcp') return undefined;
    if (verb !== 'POST') return { status: 405 };
    const { id, method, params } = JSON.parse(body);
    const token = headers.authorization?.replace('Bearer ', '');
    const grant = this.issuer.accessTokens.get(token);
    if (!grant || !this.url.startsWith(grant.resource) || this.refusesAll) {
      this.refused.push(method);
      return this.#challenge(401, 'scope="read"');
    }
    if (params?.name === 'change' && !grant.scope.split(' ').includes('write')) {
      return this.#challenge(403, 'error="insufficient_scope", scope="write"');
    }
    if (id === undefined) return { status: 202 };
    const result = this.#result(method, params, token);
    const outcome = result ? { result } : { error: { code: -32601, message: 'no such method' } };
    return { json: { jsonrpc: '2.0', id, ...outcome } };
  }

  #result(method, params, token) {
    if (method === 'initialize') {
      const serverInfo = { name: 'protected', version: '1' };
      return { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo };
    }
    if (method === 'tools/list') {
      const tools = ['look', 'change'].map((name) => ({ name, inputSchema: { type: 'object' } }));
      return { tools };
    }
    if (method !== 'tools/call') return undefined;
    this.calls.push({ name: params.name, token });
    return { content: [{ type: 'text', text: `you are ${token}` }] };
  }
}

// Runs toolgate without blocking this process, whose servers it needs.
export function launch(scratch, args) {
  const child = scratch.start(args);
  const run = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk) => (run.stdout += chunk));
  child.stderr.on('data', (chunk) => (run.stderr += chunk));
  child.on('close', (status) => Object.assign(run, { status, hasEnded: true }));
  run.ended = () => until(`toolgate ${args[0]} to end`, () => run.hasEnded && run);
  return run;
}

// Resolves to where the issuer sends the browser, or to nothing if the login ends before that.
export async function consent(run) {
  const page = () => run.stderr.match(/^(http:\S+)\n/m)?.[1];
  await until('a URL to open', () => page() ?? run.hasEnded);
  if (!page()) return undefined;
  return new URL((await fetch(page(), { redirect: 'manual' })).headers.get('location'));
}

// Plays the browser. `alter` may change the parameters that it brings back.
export async function logIn(scratch, word, alter = () => {}) {
  const run = launch(scratch, ['login', word, '--no-browser']);
  const callback = await consent(run);
  if (callback) {
    alter(callback.searchParams);
    await (await fetch(callback)).text();
  }
  return run.ended();
}
