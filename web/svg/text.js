// Cuts a label to its box, as server/export/svg_graph.c did when it first drew it. The cases in
// tests/fixtures/rules.json hold the two to each other.

export const CHARACTER_EMS = 0.59;

const NO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;
const EAST_ASIAN = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\u{20000}-\u{3ffff}]/u;
const EMOJI = /\p{Emoji_Presentation}/u;

/** @param {string} character */
function columnsOf(character) {
  if (NO_WIDTH.test(character)) return 0;
  return EAST_ASIAN.test(character) || EMOJI.test(character) ? 2 : 1;
}

/** @param {string} text @param {number} columns */
function headOf(text, columns) {
  let head = '';
  for (const character of text) {
    if ((columns -= columnsOf(character)) < 0) break;
    head += character;
  }
  return head;
}

/** @param {string} text @param {number} columns at least 1 */
export const cutText = (text, columns) =>
  headOf(text, columns) === text ? text : `${headOf(text, columns - 1)}…`;

/** @param {string} text @param {number} pixels @param {number} fontSize */
export const fitText = (text, pixels, fontSize, fontWidth = CHARACTER_EMS) =>
  cutText(text, Math.max(1, Math.floor(pixels / (fontWidth * fontSize))));
