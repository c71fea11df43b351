// A bare repository beside the project, behind a real sshd or behind HTTPS with a password.
import { Authority } from './certificates.mjs';
import { gitHandler, Site } from './sites.mjs';
import { startSshServer } from './ssh.mjs';

export const password = 'decoy-password-91c4';

async function overSsh(scratch, folder) {
  const server = await startSshServer(scratch);
  return { server, url: server.url(folder), host: `127.0.0.1:${server.port}` };
}

async function overHttps(scratch, folder) {
  const authority = new Authority(scratch, 'forge');
  const authorization = `Basic ${btoa(`ada:${password}`)}`;
  const handler = gitHandler(scratch, { folder, authorization });
  const server = await Site.start(scratch, { tls: authority.issue('DNS:localhost'), handler });
  const host = server.at('localhost');
  scratch.write('../home/.git-credentials', `https://ada:${password}@${host}\n`);
  scratch.git(['config', '--global', 'credential.helper', 'store']);
  scratch.git(['config', '--global', 'http.sslCAInfo', authority.file]);
  return { server, url: server.url('localhost', '/ada/app.git'), host };
}

export const transports = { ssh: overSsh, https: overHttps };

// Resolves to {server, url, host, tip(branch), branches()}, and adds it to the project as `name`.
export async function addRemote(scratch, transport, name = 'origin') {
  const folder = scratch.path(`../${name}.git`);
  scratch.git(['init', '--bare', '--initial-branch=main', folder]);
  const remote = await transports[transport](scratch, folder);
  scratch.git(['remote', 'add', name, remote.url]);
  const inRemote = (...args) => scratch.git(args, { cwd: folder }).trim();
  return {
    ...remote,
    folder,
    tip: (branch) => inRemote('rev-parse', branch),
    branches: () => inRemote('for-each-ref', '--format=%(refname:short)').split('\n').join(' '),
  };
}
