// Trades the server's token for a cookie. The server shows this page in place of any that needs one.
import { messageOf, requestJson, serverFacts } from '../model/request.js';
import { h } from '../ui/dom.js';
import { logo } from '../ui/icons.js';

/** Goes to the page that was asked for, which is never on another site. */
function proceed() {
  if (!/\/sign-in\/?$/.test(location.pathname)) return location.reload();
  const next = URL.canParse(nextPage, document.baseURI) ? new URL(nextPage, document.baseURI).href : '';
  location.replace(next.startsWith(document.baseURI) ? next : document.baseURI);
}

const nextPage = new URLSearchParams(location.search).get('next') ?? './';
const token = h('input', {
  class: 'input',
  type: 'password',
  required: true,
  autocomplete: 'current-password',
});
const problem = h('p', { class: 'problem', role: 'alert' });

/** @param {Event} event */
async function onsubmit(event) {
  event.preventDefault();
  try {
    await requestJson('ui/session', { method: 'POST', json: { token: token.value } });
    const { signedIn } = await serverFacts();
    if (!signedIn) throw new Error('the token is right, but the browser did not keep the cookie');
    proceed();
  } catch (error) {
    problem.textContent = messageOf(error);
    token.select();
  }
}

document.body.append(
  h(
    'main',
    'sign-in',
    h(
      'form',
      { class: 'form card', onsubmit },
      logo(),
      h('h1', null, 'Sign in to Fireside'),
      h('p', 'muted', 'Whoever runs this server has its token. This browser will need it only once.'),
      h('label', null, 'Token', token),
      problem,
      h('button', 'button primary', 'Sign in'),
    ),
  ),
);
token.focus();
