// OpenSSH's sshd on loopback, which knows one key: the one in the scratch home.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';

import { outputOf } from './sandbox.mjs';

export function makeKey(scratch, file) {
  outputOf(scratch.execute(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', file]));
  return scratch.read(`${file}.pub`);
}

// It runs as the one user of a namespace, so it needs no rights and nothing of the machine's.
function serve(scratch, socket) {
  const script = `mount --bind "$0/passwd" /etc/passwd &&
    exec unshare --map-user=1000 --map-group=1000 "$0/sshd" -i -e -f "$0/config"`;
  const words = ['--map-root-user', '--mount', 'sh', '-c', script, scratch.path('../sshd')];
  const options = { ...scratch.spawnOptions(), stdio: [socket, socket, 'ignore'] };
  spawn('unshare', words, options).on('exit', () => socket.destroy());
}

// Resolves to {connections, port, url(folder)}. The project's git is set up to reach it.
export async function startSshServer(scratch) {
  const folder = scratch.path('../home/.ssh');
  const own = scratch.path('../sshd');
  scratch.makeFolder(folder);
  scratch.write(`${own}/keys`, makeKey(scratch, `${folder}/id_test`));
  scratch.write(`${own}/passwd`, `git:x:1000:1000::${own}:/bin/sh\n`);
  // It may have been unpacked into a private home.
  const sshd = execFileSync('sh', ['-c', 'command -v sshd'], { encoding: 'utf8' }).trim();
  fs.copyFileSync(sshd, `${own}/sshd`);
  const hostKey = makeKey(scratch, `${own}/host_key`);
  const settings = [`HostKey ${own}/host_key`, `AuthorizedKeysFile ${own}/keys`, 'StrictModes no'];
  scratch.write(`${own}/config`, [...settings, 'AcceptEnv GIT_PROTOCOL', ''].join('\n'));

  const remote = { connections: 0 };
  const server = net.createServer({ pauseOnConnect: true }, (socket) => {
    remote.connections += 1;
    serve(scratch, socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scratch.defer(() => server.close());

  // ssh finds its own files by the user database, not by HOME.
  const { port } = server.address();
  scratch.write(`${folder}/known_hosts`, `[127.0.0.1]:${port} ${hostKey}`);
  scratch.write(`${folder}/config`, `Host forge\nHostName 127.0.0.1\nPort ${port}\nUser git\n`);
  const options = `-i ${folder}/id_test -o UserKnownHostsFile=${folder}/known_hosts`;
  scratch.git(['config', 'core.sshCommand', `ssh -F ${folder}/config -o BatchMode=yes ${options}`]);
  return Object.assign(remote, { port, url: (path) => `ssh://git@127.0.0.1:${port}${path}` });
}
