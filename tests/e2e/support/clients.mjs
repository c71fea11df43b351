// The official SDK's clients behind one interface: version 1 for the legacy era, and version 2,
// which may not fall back, for the modern one. Each is loaded only by the tests that use it.
import { modernVersion } from './modern.mjs';

const info = { name: 'test-agent', version: '1' };

export const clients = {
  async legacy(capabilities, onPrompt) {
    const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
    const { ElicitRequestSchema } = await import('@modelcontextprotocol/sdk/types.js');
    const client = new Client(info, { capabilities });
    if (capabilities.elicitation) client.setRequestHandler(ElicitRequestSchema, onPrompt);
    return {
      client,
      callTool: (params, options) => client.callTool(params, undefined, options),
      stdio: () => import('@modelcontextprotocol/sdk/client/stdio.js'),
      http: () => import('@modelcontextprotocol/sdk/client/streamableHttp.js'),
    };
  },

  async modern(capabilities, onPrompt) {
    const sdk = await import('@modelcontextprotocol/client');
    const versionNegotiation = { mode: { pin: modernVersion } };
    const client = new sdk.Client(info, { capabilities, versionNegotiation });
    if (capabilities.elicitation) {
      client.setRequestHandler('elicitation/create', (request, { mcpReq }) =>
        onPrompt(request, { signal: mcpReq.signal, requestId: mcpReq.id }),
      );
    }
    return {
      client,
      callTool: (params, options) => client.callTool(params, options),
      stdio: () => import('@modelcontextprotocol/client/stdio'),
      http: () => sdk,
    };
  },
};
