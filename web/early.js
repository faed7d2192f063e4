// Asks for the first picture while the rest of the page's code is still on its way. The source remembers
// the answers, so the views find them waiting.
import { serverSource } from './model/data-source.js';
import { graphQuestion, queryOf, stateFromSearch } from './model/state.js';

export const id = location.pathname.split('/').filter(Boolean).at(-1) ?? '';
export const source = serverSource(`ui/p/${id}`);

const state = stateFromSearch(location.search);
if (!state.view) source.ask('graph', { ...queryOf(state), ...graphQuestion(state, innerWidth) });
source.ask('meta', {});
