// People at a gateway: their agents, and their browsers, real or played.
import assert from 'node:assert/strict';

import { clients } from '../../support/clients.mjs';
import { until } from '../../support/wait.mjs';
import { programOnPath } from './programs.mjs';

// Keeps cookies and follows redirects, and gives its name to the provider's form.
export class PlayedBrowser {
  cookies = new Map();

  constructor(name, origin) {
    Object.assign(this, { name, origin });
  }

  async fetch(url, { headers, ...options } = {}) {
    const cookie = [...this.cookies].map((pair) => pair.join('=')).join('; ');
    const all = { ...options, headers: { cookie, ...headers }, redirect: 'manual' };
    const answer = await fetch(new URL(url, this.origin), all);
    for (const line of answer.headers.getSetCookie())
      this.cookies.set(...line.split(';')[0].split('='));
    return answer;
  }

  // Resolves to the last answer, or to the first URL that starts with `end`.
  async go(start, end = ' ') {
    for (let url = new URL(start, this.origin); ;) {
      if (url.href.startsWith(end)) return url;
      const named = { method: 'POST', body: new URLSearchParams({ name: this.name }) };
      const answer = await this.fetch(url, url.pathname.startsWith('/interaction/') ? named : {});
      if (!answer.headers.has('location'))
        return { status: answer.status, text: await answer.text() };
      url = new URL(answer.headers.get('location'), url);
    }
  }

  async ask(what, request = {}, headers = {}) {
    const own = { origin: this.origin, 'content-type': 'application/json', ...headers };
    const options = { method: 'POST', headers: own, body: JSON.stringify(request) };
    const answer = await this.fetch(`/api/${what}`, options);
    return { status: answer.status, body: await answer.json() };
  }

  // Those that the page would list now.
  async prompts() {
    const answer = await this.fetch('/api/prompts');
    assert.equal(answer.status, 200);
    let text = '';
    for await (const chunk of answer.body.pipeThrough(new TextDecoderStream())) {
      if ((text += chunk).includes('event: listed')) break;
    }
    return [...text.matchAll(/^event: prompt\ndata: (.*)$/gm)].map(([, json]) => JSON.parse(json));
  }

  nextPrompt(fits = () => true) {
    return until('a prompt in the page', async () => (await this.prompts()).find(fits));
  }

  // Another replica may not have heard of the prompt yet.
  answer({ id }, decision, note) {
    const isTaken = async () => (await this.ask('answer', { id, decision, note })).status === 200;
    return until('the answer to be taken', isTaken);
  }
}

// It can look up no name, so it reaches nothing but loopback.
export async function openPage(scratch, name, url, options = {}) {
  const { chromium } = await import('playwright-core');
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath: programOnPath('chromium'), args });
  scratch.defer(() => browser.close());
  const page = await (await browser.newContext(options)).newPage();
  await page.goto(url);
  await page.getByLabel('Name').fill(name);
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Sign out' }).waitFor();
  return page;
}

// The official SDK finds the provider, registers and gets its token by itself.
export async function connectBySdk(scratch, url, name, era, onPrompt) {
  const redirectUrl = 'http://127.0.0.1:1/callback'; // The played browser stops short of it.
  const kept = {};
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: 'none' },
    redirectToAuthorization: (page) => (kept.page = page),
  };
  for (const key of ['ClientInformation', 'Tokens', 'CodeVerifier', 'DiscoveryState']) {
    authProvider[`save${key}`] = (value) => (kept[key] = value);
    authProvider[key[0].toLowerCase() + key.slice(1)] = () => kept[key];
  }
  const make = async () => {
    const agent = await clients[era](onPrompt ? { elicitation: {} } : {}, onPrompt);
    const { StreamableHTTPClientTransport } = await agent.http();
    return [agent, new StreamableHTTPClientTransport(new URL(url), { authProvider })];
  };
  const [first, refused] = await make();
  await assert.rejects(first.client.connect(refused), /Unauthorized/i);
  const { searchParams } = await new PlayedBrowser(name).go(kept.page, redirectUrl);
  await refused.finishAuth(era === 'modern' ? searchParams : searchParams.get('code'));

  const [agent, transport] = await make();
  await agent.client.connect(transport);
  scratch.defer(() => agent.client.close());
  return {
    token: kept.Tokens.access_token,
    tools: async () => (await agent.client.listTools()).tools.map((tool) => tool.name),
    call: (tool, args) => agent.callTool({ name: tool, arguments: args }),
  };
}
