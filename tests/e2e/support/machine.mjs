// What this machine offers, found without asking toolgate: a fault in its own probe must fail the
// tests, not skip them. Each `no…` is the reason to skip a test, or false.
import { spawnSync } from 'node:child_process';

const nobody = { uid: 65534, gid: 65534 };

// landlock_create_ruleset(NULL, 0, LANDLOCK_CREATE_RULESET_VERSION)
const landlockAbi = Number(spawnSync('perl', ['-e', 'print syscall(444, 0, 0, 1)']).stdout);

export function noLandlock(abi = 1) {
  return !(landlockAbi >= abi) && `this kernel has no Landlock of ABI ${abi} or later`;
}

function noFullTier(ids) {
  const namespaces = ['--map-root-user', '--net', '--ipc', '--pid', '--fork', '--mount-proc'];
  const { status } = spawnSync('unshare', [...namespaces, 'true'], { cwd: '/', ...ids });
  return noLandlock() || (status !== 0 && 'this user can make no user namespace on this machine');
}

export const noSandbox = noFullTier();
export const needsSandbox = { skip: noSandbox };

const isRoot = process.getuid() === 0;
export const currentUser = { name: isRoot ? 'root' : 'the current user', skip: noSandbox };
export const unprivilegedUser = isRoot
  ? { name: 'an unprivileged user', ids: nobody, skip: noFullTier(nobody) }
  : currentUser;
export const users = [...new Set([currentUser, unprivilegedUser])];

// Or more than half of the tests would be skipped, and the run be green.
const skipped = users.find((user) => user.skip);
if (process.env.TOOLGATE_NEEDS_SANDBOX && skipped)
  throw new Error(`TOOLGATE_NEEDS_SANDBOX is set, but for ${skipped.name}: ${skipped.skip}`);

// Runs a command as a container would. The limit is the new namespace's own.
export const withoutUserNamespaces = [
  ...['unshare', '--map-root-user', 'sh', '-c'],
  ...['echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"', 'sh'],
];
