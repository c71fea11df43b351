// The gateway's page. All that it shows goes in as text nodes, so nothing can become markup.
const byId = (id) => document.getElementById(id);
const views = ['prompts', 'grants', 'logins', 'trail'];
const cards = new Map(); // Of the open prompts, by id.

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const quiet = (text) => make('p', { className: 'quiet' }, text);
const local = (time) => new Date(time).toLocaleString();

function showSignedOut() {
  byId('signed-out').hidden = false;
  byId('signed-in').hidden = byId('account').hidden = true;
}

// A second refusal right after a sign-in would go round for ever.
function signIn() {
  if (Date.now() - Number(sessionStorage.leftAt ?? 0) < 5000) return showSignedOut();
  sessionStorage.leftAt = Date.now();
  sessionStorage.place = location.hash;
  return location.assign('/sign-in');
}

async function ask(what, request = {}) {
  const answer = await fetch(`/api/${what}`, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify(request),
  });
  if (answer.status === 401) signIn();
  const body = await answer.json().catch(() => ({ error: 'the gateway cannot be reached' }));
  if (!answer.ok) throw new Error(body.error?.message ?? body.error);
  return body;
}

const reporting = (work) => async (event) => {
  event?.preventDefault();
  try {
    byId('notice').textContent = '';
    await work();
  } catch ({ message }) {
    if (message !== 'sign in first') byId('notice').textContent = `That failed: ${message}.`;
  }
};

const button = (label, work) => make('button', { onclick: reporting(work) }, label);

function count() {
  const yours = [...cards.values()].filter(({ prompt }) => prompt.answerable).length;
  byId('count').textContent = yours ? ` (${yours})` : '';
  document.title = yours ? `(${yours}) toolgate` : 'toolgate';
  byId('no-prompts').hidden = byId('prompt-list').childElementCount > 0;
}

// The card stays where it is, so that no other button moves under a finger.
function close(card, text) {
  cards.delete(card.prompt.id);
  card.state.textContent = text;
  card.element.classList.add('over');
  if (card.element.contains(document.activeElement)) card.element.focus();
  for (const control of card.element.querySelectorAll('button, input')) control.disabled = true;
  count();
}

function diffOf({ path, diff }) {
  const kinds = { '+': 'added', '-': 'removed' };
  const line = (text) => make('span', { className: kinds[text[0]] ?? '' }, text);
  return [make('p', {}, `Change to ${path}:`), make('pre', {}, ...diff.split(/(?<=\n)/).map(line))];
}

function controlsOf(card) {
  const label = 'Note to the agent, with a deny';
  const note = make('input', { className: 'note', placeholder: label, ariaLabel: label });
  const answer = async (decision) => {
    const request = { id: card.prompt.id, decision, note: decision === 'deny' ? note.value : '' };
    const { waiting } = await ask('answer', request);
    close(card, `You answered ${decision}.${waiting ? '' : ' It holds if the call comes again.'}`);
  };
  const buttons = card.prompt.choices.map((word) => button(word, () => answer(word)));
  return [make('div', { className: 'row' }, ...buttons), note];
}

function addCard(prompt) {
  const card = { prompt, state: make('p', { className: 'state', role: 'status' }) };
  card.element = make(
    'article',
    { tabIndex: -1 },
    make('h2', {}, `${prompt.user} calls ${prompt.identity}`),
    make('pre', {}, prompt.text),
    ...(prompt.diff === undefined ? [] : diffOf(prompt)),
    card.state,
    ...(prompt.answerable ? controlsOf(card) : []),
  );
  cards.set(prompt.id, card);
  byId('prompt-list').append(card.element);
  if (location.hash === `#${prompt.id}`) card.element.focus();
  return card;
}

function showPrompt(prompt) {
  const card = cards.get(prompt.id) ?? addCard(prompt);
  const who = prompt.answerable ? 'you' : prompt.approvers;
  card.state.textContent = prompt.waiting
    ? `It waits for ${who}.`
    : `This call has ended. An answer from ${who} holds if it comes again within an hour.`;
  count();
}

function followPrompts() {
  const events = new EventSource('/api/prompts');
  const unlisted = new Set(cards.keys());
  const drop = (id) => cards.has(id) && close(cards.get(id), 'It was answered or withdrawn.');
  events.addEventListener('prompt', ({ data }) => {
    const prompt = JSON.parse(data);
    unlisted.delete(prompt.id);
    showPrompt(prompt);
  });
  events.addEventListener('gone', ({ data }) => drop(JSON.parse(data)));
  events.addEventListener('listed', () => unlisted.forEach(drop));
  events.onerror = () => {
    events.close();
    if (!byId('signed-in').hidden) setTimeout(start, 1000);
  };
}

const row = (text, control) => make('article', { className: 'row' }, text, control);

function grantRow({ id, kind, target, identity, created }) {
  const since = quiet(`Given to ${identity}, ${local(created)}`);
  const revoke = button('Revoke', () => ask('revoke', { id }).then(showAccount));
  return row(make('div', {}, make('h2', {}, `${kind} ${target}`), since), revoke);
}

function loginRow({ server, logged_in: isIn }) {
  const control = isIn
    ? button('Log out', () => ask('log-out', { server }).then(showAccount))
    : make('a', { href: `/login/${encodeURIComponent(server)}` }, 'Log in');
  const state = quiet(isIn ? 'Your calls use your own login.' : 'You are not logged in.');
  return row(make('div', {}, make('h2', {}, server), state), control);
}

function fill(id, rows, ifNone) {
  byId(id).replaceChildren(...(rows.length > 0 ? rows : [quiet(ifNone)]));
}

async function showAccount() {
  const { name, auditor, grants, logins } = await ask('me');
  byId('name').textContent = name;
  byId('scope').hidden = !auditor;
  byId('signed-in').hidden = byId('account').hidden = false;
  fill('view-grants', grants.map(grantRow), 'You have no grants. An answer of always makes one.');
  fill('view-logins', logins.map(loginRow), 'No server needs a login of your own.');
}

function callRow(call) {
  const by = call.approver && ` by ${call.approver}`;
  const answer = call.approval && `, ${call.approval}${by}`;
  const verdict = make('span', { className: call.verdict }, call.verdict + answer);
  const facts = make('div', { className: 'quiet' }, `${call.user}, ${local(call.time)}`);
  const summary = make('summary', {}, `${call.identity}: `, verdict, `, ${call.outcome}`, facts);
  const parts = [call.arguments, call.detail].filter(Boolean).map((text) => make('pre', {}, text));
  return make('details', {}, summary, ...parts);
}

async function search() {
  const request = { words: byId('words').value, everybody: byId('everybody').checked };
  const calls = await ask('trail', request);
  const more =
    calls.length >= 100 ? [quiet('These are the latest 100. Words find older ones.')] : [];
  fill('calls', [...calls.map(callRow), ...more], 'No call matches.');
}

async function showView() {
  const chosen = views.find((view) => location.hash === `#${view}`) ?? 'prompts';
  for (const view of views) {
    byId(`view-${view}`).hidden = view !== chosen;
    document.querySelector(`a[href="#${view}"]`).ariaCurrent = view === chosen ? 'page' : null;
  }
  cards.get(location.hash.slice(1))?.element.focus();
  if (chosen !== 'prompts') await (chosen === 'trail' ? search() : showAccount());
}

async function start() {
  try {
    await showAccount();
    byId('notice').textContent = '';
    followPrompts();
  } catch ({ message }) {
    if (message === 'sign in first') return;
    byId('notice').textContent = `Prompts are not live: ${message}. Trying again.`;
    setTimeout(start, 2000);
  }
}

if (sessionStorage.place && !location.hash) history.replaceState(null, '', sessionStorage.place);
delete sessionStorage.place;
byId('search').onsubmit = reporting(search);
byId('everybody').onchange = () => byId('search').requestSubmit();
byId('sign-out').onclick = reporting(() => ask('sign-out').then(showSignedOut));
window.onhashchange = reporting(showView);
await start();
if (!byId('signed-in').hidden) await reporting(showView)();
