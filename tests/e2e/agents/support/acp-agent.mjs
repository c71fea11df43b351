// An agent on the official ACP SDK that has the editor do all its work. Its prompt is a list of
// [method, params], and its answer has their outcomes.
import { Readable, Writable } from 'node:stream';

import * as acp from '@agentclientprotocol/sdk';

let sessions = 0;
let servers;

async function take(client, sessionId, [method, params]) {
  if (method === 'session/update') return client.notify(method, { sessionId, update: params });
  const result = await client.request(method, { sessionId, ...params });
  if (method !== 'terminal/create') return result;
  return client.request('terminal/wait_for_exit', { sessionId, terminalId: result.terminalId });
}

acp
  .agent({ name: 'scripted' })
  .onRequest('initialize', () => ({ protocolVersion: 1 }))
  .onRequest('session/new', ({ params }) => {
    servers = params.mcpServers;
    return { sessionId: `session-${(sessions += 1)}` };
  })
  .onRequest('session/prompt', async ({ params: { sessionId, prompt }, client }) => {
    const outcomes = [];
    for (const step of JSON.parse(prompt[0].text)) {
      outcomes.push(await take(client, sessionId, step).catch(({ message }) => message));
    }
    return { stopReason: 'end_turn', _meta: { outcomes, servers } };
  })
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
