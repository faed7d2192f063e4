# threads.test.mjs runs the server under ThreadSanitizer.
test-programs: build/tsan/fireside
