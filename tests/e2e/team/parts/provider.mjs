// A real OpenID provider, with a sign-in form that asks only for a name.
import { constants, createHmac, generateKeyPairSync, randomUUID, sign } from 'node:crypto';
import { text as readText } from 'node:stream/consumers';

import OidcProvider from 'oidc-provider';

import { Site } from '../../support/sites.mjs';

export const groupsOf = { ada: ['dev'], bob: ['oncall', 'security'], cy: ['dev'] };

const form =
  '<!doctype html><title>Sign in</title><form method="post">' +
  '<label>Name <input name="name" autofocus></label> <button>Sign in</button></form>';

export function newKey(alg = 'ES256') {
  const { privateKey } = alg.startsWith('ES')
    ? generateKeyPairSync('ec', { namedCurve: 'P-256' })
    : generateKeyPairSync('rsa', { modulusLength: 2048 });
  const kid = randomUUID();
  return { privateKey, alg, kid, jwk: { ...privateKey.export({ format: 'jwk' }), kid, alg } };
}

let firstKey; // An RSA key takes a while to make.

export class Provider {
  keysLast; // Seconds, as its answer with the keys says.

  // `audience` is the gateway's URL.
  static async start(scratch, audience) {
    const provider = Object.assign(new Provider(), { audience });
    provider.site = await Site.start(scratch, { handler: (...both) => provider.#handle(...both) });
    provider.url = provider.site.url('127.0.0.1', '');
    provider.publish((firstKey ??= newKey('RS256')));
    return provider;
  }

  // The first signs from now on. All others are retired.
  publish(...keys) {
    [this.key] = keys;
    const page = { client_id: 'page', client_secret: 'decoy-secret-of-the-page' };
    const jwt = { sign: { alg: this.key.alg } };
    const hour = () => 3600;
    this.oidc = new OidcProvider(this.url, {
      jwks: { keys: keys.map(({ jwk }) => jwk) },
      clients: [{ ...page, redirect_uris: [new URL('/callback', this.audience).href] }],
      clientDefaults: { id_token_signed_response_alg: this.key.alg },
      scopes: ['openid', 'offline_access', 'tools'],
      cookies: { keys: ['decoy-key-of-the-cookies'] },
      ttl: { AccessToken: hour, Grant: hour, IdToken: hour, Interaction: hour, Session: hour },
      findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
      extraTokenClaims: (_, { accountId }) => ({ groups: groupsOf[accountId] ?? [] }),
      features: {
        devInteractions: { enabled: false },
        registration: { enabled: true },
        resourceIndicators: {
          useGrantedResource: () => true,
          getResourceServerInfo: () => ({ scope: 'tools', accessTokenFormat: 'jwt', jwt }),
        },
      },
    });
    this.callback = this.oidc.callback();
  }

  async #handle(request, response) {
    if (request.url === '/jwks' && this.keysLast)
      response.setHeader('cache-control', `max-age=${this.keysLast}`);
    if (!request.url.startsWith('/interaction/')) return this.callback(request, response);
    const { params, session } = await this.oidc.interactionDetails(request, response);
    const accountId =
      session?.accountId ?? new URLSearchParams(await readText(request)).get('name');
    if (!accountId) return response.setHeader('content-type', 'text/html').end(form);
    const grant = new this.oidc.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, 'tools');
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return this.oidc.interactionFinished(request, response, result);
  }

  // A token as it would give one, but for what `claims`, `header` and `key` change.
  token(sub, claims = {}, { header = {}, key = this.key } = {}) {
    const exp = Math.floor(Date.now() / 1000) + 3600;
    const usual = { iss: this.url, aud: this.audience, sub, groups: groupsOf[sub], exp };
    const head = { alg: key.alg, kid: key.kid, ...header };
    const encode = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');
    const text = `${encode(head)}.${encode({ ...usual, ...claims })}`;
    if (head.alg === 'none') return `${text}.`;
    if (key.secret)
      return `${text}.${createHmac('sha256', key.secret).update(text).digest('base64url')}`;
    const how = { key: key.privateKey, dsaEncoding: 'ieee-p1363' };
    if (head.alg === 'PS256')
      Object.assign(how, { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 });
    return `${text}.${sign('sha256', Buffer.from(text), how).toString('base64url')}`;
  }
}
