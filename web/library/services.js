// The services that send windows to this server, each a link to its page.
import { formatAge } from '../model/format.js';
import { requestJson } from '../model/request.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';

export function serviceList() {
  const element = h('nav', { class: 'services', 'aria-label': 'Services', hidden: true });
  /** @param {{ name: string, until: number }} service */
  const link = ({ name, until }) =>
    h(
      'a',
      { class: 'button', href: `s/${encodeURIComponent(name)}` },
      icon('timeline'),
      h('span', 'ellipsis', name),
      h('span', 'muted', formatAge(until * 1000)),
    );
  /** @param {{ services: Parameters<typeof link>[0][] }} answer */
  const show = ({ services }) => {
    element.hidden = !services.length;
    fill(element, h('h2', 'eyebrow', 'Services'), services.map(link));
  };
  // If this fails the list of profiles does too, and says why.
  requestJson('api/services?labels=0').then(/** @type {(answer: unknown) => void} */ (show), () => {});
  return element;
}
