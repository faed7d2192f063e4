// Every kind of request at once, under ThreadSanitizer.
import assert from 'node:assert/strict';
import test from 'node:test';
import { root } from '../support/fireside.mjs';
import { foldedStacks, serverFor } from '../support/server.mjs';

test('the server’s threads share nothing unguarded', async (t) => {
  // A small cache keeps profiles opening and closing. The sanitizer needs a fixed address layout.
  const options = {
    wrapper: ['setarch', '-R'],
    program: `${root}/build/tsan/fireside`,
    token: 'a-token-that-is-long',
  };
  const server = await serverFor(t, ['--cache-memory', '100K', '--quiet'], options);
  const ids = await Promise.all(
    ['a', 'b', 'c'].map((tag) => server.upload(foldedStacks(300, tag), { name: 'ci' })),
  );
  const reader = async (client) => {
    for (let round = 0; round < 4; round++) {
      const [id, other] = [ids[(client + round) % 3], ids[client % 3]];
      const paths = [
        `ui/p/${id}/graph?width=${100 + round}&t=merge:stage_${client % 2}`,
        `ui/p/${id}/functions?q=function_${round}`,
        `ui/diff/${id}/${other}/graph`,
        `p/${id}`,
        `api/profiles/${id}/raw`,
        'assets/profile/main.css',
        'ui/library?q=ci',
        'api/trend?name=ci&function=main',
        'ui/uploads/ticket',
      ];
      for (const path of paths) {
        const reply = await server.fetch(path);
        assert.ok(reply.ok, await reply.text());
      }
    }
  };
  const writer = async (client) => {
    for (let round = 0; round < 3; round++) {
      const id = await server.upload(foldedStacks(100, `round${round}`), { name: `writer${client}` });
      await server.json(`ui/p/${id}/meta`);
      await server.json(`api/profiles/${id}/notes`, 'POST', { text: 'a note' });
      await server.json(`api/profiles/${id}`, 'DELETE');
    }
  };
  await Promise.all([...[0, 1, 2, 3, 4, 5].map(reader), ...[0, 1].map(writer)]);
  assert.equal(await server.stop(), 0, server.log());
  assert.doesNotMatch(server.log(), /ThreadSanitizer/);
});
