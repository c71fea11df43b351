// A loopback ssh server for git, which knows one key: the one in the scratch home.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

import ssh2 from 'ssh2';

import { outputOf } from './sandbox.mjs';

function makeKey(scratch, file) {
  outputOf(scratch.execute(['ssh-keygen', '-q', '-t', 'ecdsa', '-N', '', '-f', file]));
  return scratch.read(file);
}

function runCommand(scratch, channel, command) {
  const child = spawn('sh', ['-c', command], scratch.spawnOptions());
  child.stdin.on('error', () => {}); // It may end before the client does.
  channel.pipe(child.stdin);
  child.stdout.pipe(channel, { end: false });
  child.on('close', (status) => {
    channel.exit(status ?? 1);
    channel.end();
  });
}

// Resolves to {connections, url(folder)}. The project's git is set up to reach it.
export async function startSshServer(scratch) {
  const folder = scratch.path('../home/.ssh');
  const userKey = ssh2.utils.parseKey(makeKey(scratch, `${folder}/id_test`));
  const hostKeys = [makeKey(scratch, '../host_key')];
  const remote = { connections: 0 };

  const server = new ssh2.Server({ hostKeys }, (client) => {
    remote.connections += 1;
    client.on('error', () => {}); // A client hangs up without a word.
    client.on('authentication', (attempt) => {
      const { method, key, blob, signature, hashAlgo } = attempt;
      const isKnown = method === 'publickey' && key.data.equals(userKey.getPublicSSH());
      const isProven = () => !signature || userKey.verify(blob, signature, hashAlgo) === true;
      return isKnown && isProven() ? attempt.accept() : attempt.reject(['publickey']);
    });
    client.on('session', (open) => {
      open().on('exec', (accept, _, { command }) => runCommand(scratch, accept(), command));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scratch.defer(() => server.close());

  // ssh finds its own files by the user database, not by HOME.
  const { port } = server.address();
  scratch.write(`${folder}/known_hosts`, `[127.0.0.1]:${port} ${scratch.read('../host_key.pub')}`);
  const options = `-o BatchMode=yes -o UserKnownHostsFile=${folder}/known_hosts`;
  scratch.git(['config', 'core.sshCommand', `ssh -F none -i ${folder}/id_test ${options}`]);
  return Object.assign(remote, { url: (path) => `ssh://git@127.0.0.1:${port}${path}` });
}
