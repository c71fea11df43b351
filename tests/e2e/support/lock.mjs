import { spawn } from 'node:child_process';
import { once } from 'node:events';

const holdLock = `import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("BEGIN EXCLUSIVE")
print(flush=True)
sys.stdin.read()`;

// Keeps readers and writers out of state.db. Resolves to a function that lets them in again.
export async function lockStore(scratch) {
  const locker = spawn('python3', ['-c', holdLock, `${scratch.state}/state.db`]);
  scratch.defer(() => locker.kill());
  await once(locker.stdout, 'data');
  return () => locker.stdin.end();
}
