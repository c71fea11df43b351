// A certificate authority of one test's own.
import assert from 'node:assert/strict';

export class Authority {
  #scratch;
  #folder;
  #issued = 0;

  constructor(scratch, name = 'authority') {
    this.#scratch = scratch;
    this.#folder = `../tls/${name}`;
    scratch.makeFolder(this.#folder);
    const { certFile, cert } = this.#request(name, '-addext', 'keyUsage=critical,keyCertSign');
    Object.assign(this, { name, file: certFile, cert });
  }

  #request(name, ...options) {
    const [keyFile, certFile] = ['key', 'pem'].map((ending) =>
      this.#scratch.path(`${this.#folder}/${name}.${ending}`),
    );
    const { status, stderr } = this.#scratch.execute(
      [
        ...['openssl', 'req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256'],
        ...['-nodes', '-keyout', keyFile, '-out', certFile, '-subj', `/CN=${name}`, ...options],
      ],
      { cwd: this.#folder },
    );
    assert.equal(status, 0, stderr);
    const [key, cert] = [keyFile, certFile].map((file) => this.#scratch.read(file));
    return { key, cert, keyFile, certFile };
  }

  // Returns {key, cert, keyFile, certFile} for names such as 'DNS:ok.test' and 'IP:127.0.0.1'.
  issue(...names) {
    return this.#request(
      `site-${++this.#issued}`,
      ...['-CA', `${this.name}.pem`, '-CAkey', `${this.name}.key`],
      ...['-addext', 'basicConstraints=CA:FALSE', '-addext', `subjectAltName=${names}`],
    );
  }
}
