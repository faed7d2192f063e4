# record-sanitized.test.mjs runs the recorder under these, and http/threads.test.mjs the server.
test-programs: build/asan/fireside build/tsan/fireside
