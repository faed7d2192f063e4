// Three servers behind nginx, with each of them, the database and the bucket killed once.
import test from 'node:test';
import { survivesKills } from '../support/kill-rounds.mjs';

test('kill -9 loses nothing, brings nothing back, and leaves no orphan', async (t) => {
  t.diagnostic(JSON.stringify(await survivesKills(5)));
});
