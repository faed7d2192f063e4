// Every control of the profile, diff and exported pages, on each kind of profile.
import { USUAL_PAGES, testEveryControl } from '../support/every-control.mjs';

await testEveryControl((name) => !USUAL_PAGES.includes(name));
