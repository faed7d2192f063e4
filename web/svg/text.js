// Cuts a label to its box, as server/export/svg_graph.c did when it first drew it. A browser test holds
// the two to each other.

export const CHARACTER_EMS = 0.59;

/** Marks take no column, and East Asian characters two. @param {string} character */
const columnsOf = (character) => (/\p{Mn}/u.test(character) ? 0 : character >= '\u2e80' ? 2 : 1);

/** @param {string} text @param {number} columns */
function headOf(text, columns) {
  let head = '';
  for (const character of text) {
    if ((columns -= columnsOf(character)) < 0) break;
    head += character;
  }
  return head;
}

/** @param {string} text @param {number} pixels @param {number} fontSize */
export function fitText(text, pixels, fontSize) {
  const room = Math.max(1, Math.floor(pixels / (CHARACTER_EMS * fontSize)));
  return headOf(text, room) === text ? text : `${headOf(text, room - 1)}…`;
}
