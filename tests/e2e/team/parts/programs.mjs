// PostgreSQL, nginx and other programs that a test starts on loopback, and ends.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';

import { unprivilegedUser } from '../../support/machine.mjs';
import { freePort } from '../../support/network.mjs';
import { Scratch } from '../../support/scratch.mjs';
import { until } from '../../support/wait.mjs';

const versions = '/usr/lib/postgresql';
const postgresPrograms = (fs.existsSync(versions) ? fs.readdirSync(versions) : [])
  .map((version) => `${versions}/${version}/bin`)
  .find((folder) => fs.existsSync(`${folder}/initdb`));

export const programOnPath = (name) =>
  process.env.PATH.split(':')
    .map((folder) => `${folder}/${name}`)
    .find((file) => fs.existsSync(file));

// Options for a test that needs PostgreSQL and these programs.
export function needs(...names) {
  const missing = names.find((name) => !programOnPath(name));
  if (!postgresPrograms) return { skip: `there is no PostgreSQL server in ${versions}` };
  if (names.includes('chromium') && parseInt(process.versions.node) < 20)
    return { skip: 'Playwright does not start on Node 18' };
  return { skip: missing !== undefined && `there is no ${missing}; scripts/test gets it` };
}

export function startProgram(scratch, [program, ...args], lastSignal = 'SIGKILL') {
  const child = spawn(program, args, scratch.spawnOptions());
  const running = { log: '', exit: once(child, 'exit'), pid: child.pid };
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (text) => (running.log += text));
  running.stop = (signal = lastSignal) => (child.kill(signal), running.exit);
  scratch.defer(() => running.stop());
  return running;
}

export const answers = (url) =>
  fetch(url).then(
    (answer) => answer.text().then(() => true),
    () => false,
  );

export class Postgres {
  #databases = 0;

  // It does not run as root.
  static async start(t, { syncs = false } = {}) {
    const owner = new Scratch(t, unprivilegedUser.ids);
    const options = ['--auth=trust', '--username=gate', '--no-sync', '--no-locale', '-E', 'UTF8'];
    const made = owner.execute([`${postgresPrograms}/initdb`, ...options, 'data']);
    assert.equal(made.status, 0, made.stderr);
    const postgres = Object.assign(new Postgres(), { owner, syncs, port: await freePort() });
    await postgres.resume();
    return postgres;
  }

  async resume() {
    const args = ['-D', 'data', '-h', '127.0.0.1', '-p', String(this.port), '-k', ''];
    if (!this.syncs) args.push('-F');
    this.server = startProgram(this.owner, [`${postgresPrograms}/postgres`, ...args], 'SIGQUIT');
    await until('PostgreSQL', () => this.server.log.includes('ready to accept connections'));
  }

  // As in a crash: it recovers from its log.
  stop() {
    return this.server.stop();
  }

  url(database) {
    return `postgresql://gate@127.0.0.1:${this.port}/${database}`;
  }

  newDatabase() {
    const name = `team${++this.#databases}`;
    this.sql(this.url('postgres'), `CREATE DATABASE ${name}`);
    return this.url(name);
  }

  sql(url, statement) {
    const done = this.owner.execute([`${postgresPrograms}/psql`, '-XAtq', '-c', statement, url]);
    assert.equal(done.status, 0, done.stderr);
    return done.stdout.trim();
  }
}

// Each request goes to the next replica, whatever its session. `more` is for its one location.
export async function startNginx(scratch, port, replicas, more = '') {
  const servers = replicas.map((replica) => `server 127.0.0.1:${replica.port} max_fails=0;`);
  const settings = `
    daemon off; master_process off; pid nginx.pid;
    events { worker_connections 4096; }
    http {
      access_log off;
      client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; scgi_temp_path .;
      uwsgi_temp_path .;
      upstream toolgate { ${servers.join(' ')} }
      server {
        listen 127.0.0.1:${port} backlog=2048;
        location / {
          proxy_pass http://toolgate;
          proxy_http_version 1.1;
          proxy_set_header Host $http_host;
          proxy_buffering off;
          client_max_body_size 64m;
          ${more}
        }
      }
    }`;
  scratch.write('../nginx/nginx.conf', settings);
  const folder = scratch.path('../nginx');
  startProgram(scratch, ['nginx', '-p', folder, '-c', 'nginx.conf', '-e', 'stderr']);
  await until('nginx', () => answers(`http://127.0.0.1:${port}/healthz`));
}
