// Every control of the pages that have the most. tests/all/every-control.test.mjs has the others.
import { USUAL_PAGES, testEveryControl } from '../support/every-control.mjs';

await testEveryControl((name) => USUAL_PAGES.includes(name));
