// What the exported pages of a profile and of a diff share.
import { prunedBelow } from '../model/embedded.js';
import { formatSignificant } from '../model/format.js';
import { h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';

/** @import { Embedded } from '../model/embedded.js' */

/** @returns {Promise<Embedded>} */
export async function readEmbedded() {
  const { packed, ...plain } = JSON.parse(document.getElementById('profile')?.textContent ?? '');
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  return { ...plain, ...(await new Response(text).json()) };
}

/** Says so if the file had no room for everything. @param {Embedded} embedded */
export function prunedRemark({ topDown, inverted, tables: { function: table } }) {
  const share = Math.max(prunedBelow(topDown), prunedBelow(inverted));
  const rows = table.rows.subject.length;
  const parts = [
    share > 0 && `boxes under about ${formatSignificant(share * 100, 1)}%`,
    rows < table.count && `all but ${rows} rows`,
  ].filter(Boolean);
  const text = `Pruned: ${parts.join(' and ')} are left out`;
  const title = `${text}, and search sees only the rest. Open the profile with \`fireside open\` to see all.`;
  return (
    parts.length > 0 &&
    h('span', { class: 'chip pruned', title }, icon('filter'), h('span', 'ellipsis', text))
  );
}
