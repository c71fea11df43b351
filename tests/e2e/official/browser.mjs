#!/usr/bin/env node
// Stands in for a user's browser: follows a URL's redirects, for as long as they stay on loopback.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';

for (let url = new URL(process.argv[2]); url; ) {
  assert.match(url.hostname, /^(localhost|127\.0\.0\.1|\[::1\])$/);
  const [response] = await once(http.get(url, { agent: false }), 'response');
  url = response.resume().headers.location && new URL(response.headers.location, url);
}
