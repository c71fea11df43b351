// fixtures/sdk-server.mjs as a server that a policy declares.
import { fileURLToPath } from 'node:url';

import { sdkServer } from '../fixtures/sdk-server.mjs';
import { declareServer, packagesFolder } from './servers.mjs';
import { Site } from './sites.mjs';

export const eras = ['legacy', 'modern'];

const program = fileURLToPath(new URL('../fixtures/sdk-server.mjs', import.meta.url));

class SdkServer {
  constructor(scratch, era, name) {
    scratch.makeFolder('markers');
    Object.assign(this, { scratch, era, name, file: scratch.path(`markers/${name}.marks`) });
  }

  marks() {
    return this.scratch.lines(this.file);
  }
}

export class LocalServer extends SdkServer {
  static start(scratch, era, { name = 'sdk' } = {}) {
    const server = new LocalServer(scratch, era, name);
    server.declaration = [
      declareServer(name, [process.execPath, program, era, server.file]),
      `read.allow = ${JSON.stringify([packagesFolder])}`,
      `write.allow = ${JSON.stringify([scratch.path('markers')])}`,
    ].join('\n');
    return server;
  }
}

// It lives in the test's process, so whatever reaches it must be started without blocking.
export class RemoteServer extends SdkServer {
  isDown = false; // While it is, every connection is cut.

  static async start(scratch, era, { name = 'sdk', host = '127.0.0.1', tls } = {}) {
    const server = new RemoteServer(scratch, era, name);
    const handler = (request, response) =>
      server.isDown ? request.socket.destroy() : server.handler(request, response);
    server.site = await Site.start(scratch, { tls, handler });
    server.url = server.site.url(host, '/mcp');
    server.declaration = `[servers.${name}]\nurl = "${server.url}"`;
    await server.restart();
    return server;
  }

  // Cuts its connections and forgets its sessions.
  async restart() {
    this.handler = await (await sdkServer(this.era, this.file)).httpHandler();
    for (const socket of this.site.sockets) socket.destroy();
  }
}
