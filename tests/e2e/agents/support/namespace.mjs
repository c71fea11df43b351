// A network namespace that has only loopback, with a server of this process listening inside it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

// It keeps the namespace alive, and hands over a socket that listens there.
const holder = `
  const server = require('net').createServer();
  server.listen(0, '127.0.0.1', () => process.send(server.address().port, server, () => {
    server.close();
  }));
  process.on('disconnect', () => process.exit());`;

// Resolves to the server's `url` in the namespace, and to `enter`: the start of a command line
// that runs the rest of it there, with the same user id.
export async function isolate(scratch, server) {
  const namespaces = ['--map-current-user', '--keep-caps', '--net'];
  const script = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"';
  const command = ['sh', '-c', script, 'sh', process.execPath, '--eval', holder];
  const stdio = ['ignore', 'ignore', 'inherit', 'ipc'];
  const child = spawn('unshare', [...namespaces, ...command], { ...scratch.spawnOptions(), stdio });
  const exit = once(child, 'exit');
  scratch.defer(() => {
    server.close();
    server.closeAllConnections();
    child.kill('SIGKILL');
    return exit;
  });

  const [port, socket] = await Promise.race([once(child, 'message'), exit]);
  if (!socket?.listening) throw new Error('could not make a network namespace');
  await once(server.listen(socket), 'listening');
  return {
    url: `http://127.0.0.1:${port}`,
    enter: ['nsenter', `--target=${child.pid}`, '--user', '--net', '--preserve-credentials', '--'],
  };
}
