// Loopback servers that count who reaches them, and the things that they serve.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { createSecureServer } from 'node:http2';
import https from 'node:https';
import net from 'node:net';
import zlib from 'node:zlib';

// By path: /hold starts a reply and never ends it, /redirect?to=URL redirects, /headers sends the
// request's headers back, /echo its body. Any other is "hello".
function answer(request, response) {
  const { pathname, searchParams } = new URL(request.url, 'http://site.test');
  if (pathname === '/hold') response.write('held\n');
  else if (pathname === '/headers') response.end(JSON.stringify(request.headers));
  else if (pathname === '/echo') request.pipe(response);
  else if (pathname !== '/redirect') response.end('hello\n');
  else response.writeHead(302, { location: searchParams.get('to') }).end();
}

export class Site {
  connections = 0;
  sockets = new Set(); // Those still open.
  requests = [];

  // With `tls`, a {key, cert}, it speaks HTTPS; with `http2` as well, only HTTP/2.
  static async start(scratch, { tls, http2, handler = answer } = {}) {
    const site = new Site(tls, http2, handler);
    await once(site.server.listen({ host: '127.0.0.1', port: 0, backlog: 2048 }), 'listening');
    site.port = site.server.address().port;
    scratch.defer(() => {
      site.server.close();
      for (const socket of site.sockets) socket.destroy();
    });
    return site;
  }

  constructor(tls, http2, handler) {
    this.scheme = tls ? 'https' : 'http';
    const createSecure = http2 ? createSecureServer : https.createServer;
    this.server = tls ? createSecure(tls) : http.createServer();
    this.server.on('connection', (socket) => {
      this.connections += 1;
      this.sockets.add(socket.on('close', () => this.sockets.delete(socket)));
    });
    this.server.on('request', (request, response) => {
      this.requests.push(request);
      handler(request, response, this);
    });
  }

  at(name) {
    return `${name}:${this.port}`;
  }

  url(name, path = '/') {
    return `${this.scheme}://${this.at(name)}${path}`;
  }

  // What a rule must list to open it under these names. They lead to loopback, so that too.
  hosts(...names) {
    return [...names, '127.0.0.1'].map((name) => this.at(name));
  }
}

// A user's own HTTP proxy. Whatever it is asked for, it leads to `site`.
export async function startUpstreamProxy(scratch, site) {
  const proxy = await Site.start(scratch, {
    handler(request, response) {
      const { method, headers } = request;
      const options = { method, headers, agent: false };
      const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      request.pipe(http.request(site.url('127.0.0.1'), options, relay));
    },
  });
  proxy.server.on('connect', (request, socket, head) => {
    proxy.requests.push(request);
    const far = net.connect(site.port, '127.0.0.1');
    socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
    far.write(head);
    socket.on('error', () => far.destroy()).pipe(far);
    far.on('error', () => socket.destroy()).pipe(socket);
  });
  return proxy;
}

// Serves a repository by git's smart protocol: the project's, or that in `folder`. With an
// `authorization`, only to who sends that. /echo sends the request's headers back.
export function gitHandler(scratch, { folder = '.', authorization } = {}) {
  return (request, response) => {
    if (authorization && request.headers.authorization !== authorization)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    if (request.url.startsWith('/echo')) return response.end(JSON.stringify(request.headers));
    const advertises = request.method === 'GET';
    const service = request.url.endsWith('git-receive-pack') ? 'receive-pack' : 'upload-pack';
    const args = [service, '--stateless-rpc', ...(advertises ? ['--advertise-refs'] : [])];
    const git = spawn('git', [...args, folder], scratch.spawnOptions());
    const kind = advertises ? 'advertisement' : 'result';
    response.setHeader('content-type', `application/x-git-${service}-${kind}`);
    const heading = `# service=git-${service}\n`;
    if (advertises) response.write(`00${(heading.length + 4).toString(16)}${heading}0000`);
    const isPacked = request.headers['content-encoding'] === 'gzip';
    (isPacked ? request.pipe(zlib.createGunzip()) : request).pipe(git.stdin.on('error', () => {}));
    git.stdout.pipe(response);
  };
}

// An npm registry with one package, `sample`, whose program is fixtures/server.mjs.
export function registryHandler(scratch) {
  const manifest = { name: 'sample', version: '1.0.0', bin: { sample: 'server.mjs' } };
  const program = fs.readFileSync(new URL('../fixtures/server.mjs', import.meta.url));
  scratch.write('../package/package.json', JSON.stringify(manifest));
  scratch.write('../package/server.mjs', `#!/usr/bin/env node\n${program}`, { mode: 0o755 });
  const archive = execFileSync('tar', ['czf', '-', 'package'], { cwd: scratch.root });

  return (request, response, site) => {
    if (request.url === '/sample.tgz') return response.end(archive);
    if (request.url !== '/sample') return response.writeHead(404).end();
    const dist = { tarball: `${site.scheme}://${request.headers.host}/sample.tgz` };
    const versions = { '1.0.0': { ...manifest, dist } };
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ name: 'sample', 'dist-tags': { latest: '1.0.0' }, versions }));
  };
}

// A Zstandard frame that holds up to 255 bytes as they are. Node 20 cannot make one.
function zstdFrame(text) {
  const bytes = Buffer.from(text);
  const start = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x20, bytes.length, 0, 0, 0]);
  start.writeUIntLE((bytes.length << 3) | 1, 6, 3);
  return Buffer.concat([start, bytes]);
}

// By Content-Encoding.
export const packers = { gzip: zlib.gzipSync, br: zlib.brotliCompressSync, zstd: zstdFrame };

// 8 GiB of spaces in a few hundred bytes, for the Content-Encoding "zstd, gzip".
export function compressionBomb() {
  const start = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38]);
  const run = Buffer.from([0x02, 0, 0x10, 0x20]); // One byte, repeated for 128 KiB.
  const end = Buffer.from([1, 0, 0]);
  return zlib.gzipSync(Buffer.concat([start, Buffer.alloc(run.length << 16, run), end]));
}
