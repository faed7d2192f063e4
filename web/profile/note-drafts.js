// What a person has typed and not yet saved, kept in the browser so that it outlasts the page.

/**
 * @typedef {object} Draft
 * @property {string} text
 * @property {string} pin "function", "view" or "profile"
 * @property {string} function the one that it was begun on, or ""
 * @property {string} view the latest view in which that function was selected
 * @property {string} key set when it is first sent, so that sending it again adds it once
 * @property {Record<string, string>} edits the unsaved text of existing notes, by id
 */

/** A browser may forbid storage, and then nothing is kept. @param {string} key @param {string} [value] */
function stored(key, value) {
  try {
    if (value) localStorage.setItem(key, value);
    else if (value === '') localStorage.removeItem(key);
    return localStorage.getItem(key) ?? '';
  } catch {
    return '';
  }
}

/** @param {string} [name] */
export const rememberedAuthor = (name) => stored('fireside.author', name);

/** @param {string} id the profile's @returns {Draft} */
export function loadDraft(id) {
  const empty = { text: '', pin: 'function', function: '', view: '', key: '', edits: {} };
  try {
    return { ...empty, ...JSON.parse(stored(`fireside.draft.${id}`)) };
  } catch {
    return empty;
  }
}

/** @param {string} id @param {Draft} draft */
export function saveDraft(id, draft) {
  stored(`fireside.draft.${id}`, draft.text || Object.keys(draft.edits).length ? JSON.stringify(draft) : '');
}
