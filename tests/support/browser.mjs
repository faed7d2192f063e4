// Drives the system's Chromium. A test fails if its page throws, breaks the content policy or asks
// another host for anything.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { chromium } from 'playwright-core';

/** The first of these programs that is on the PATH. */
export function findProgram(...names) {
  const folders = process.env.PATH.split(path.delimiter);
  const found = names.flatMap((name) => folders.map((each) => path.join(each, name))).find(fs.existsSync);
  assert.ok(found, `${names[0]} is not on PATH; \`make test\` installs it`);
  return found;
}

/** The caller closes it: `const browser = await launchBrowser(); after(() => browser.close());` */
export const launchBrowser = (args = []) =>
  chromium.launch({ executablePath: findProgram('chromium', 'chromium-browser'), args });

/** Collects into `page.problems` whatever should never happen. */
function watchForProblems(page, url) {
  const { host } = new URL(url);
  page.problems = [];
  page.on('pageerror', (error) => page.problems.push(`page error: ${error.stack}`));
  page.on('console', (message) => {
    // Chromium logs each refused request, and tests provoke those on purpose.
    const isRefusal = message.text().startsWith('Failed to load resource');
    if (message.type() === 'error' && !isRefusal) page.problems.push(`console: ${message.text()}`);
  });
  page.on('request', (request) => {
    const asked = new URL(request.url());
    const isForeign = /^(http|ws)/.test(asked.protocol) && asked.host !== host;
    if (isForeign) page.problems.push(`request to another host: ${asked}`);
  });
}

/** Chromium spends over a second of CPU time on each new window, whatever it shows. */
export async function browserAtRest(browser) {
  const session = await browser.newBrowserCDPSession();
  const cpuSeconds = async () => {
    const { processInfo } = await session.send('SystemInfo.getProcessInfo');
    return processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0);
  };
  for (let before = -1, now = await cpuSeconds(); Math.abs(now - before) > 0.03;) {
    await new Promise((resolve) => setTimeout(resolve, 300));
    [before, now] = [now, await cpuSeconds()];
  }
  await session.detach();
}

/**
 * Opens `url` in a fresh context, runs `use(page)`, and checks that nothing went wrong meanwhile.
 * The options are those of playwright's newContext, such as `colorScheme` and `viewport`, and `atRest`,
 * which lets the new window settle first.
 */
export async function withPage(browser, url, use, { atRest = false, ...options } = {}) {
  const defaults = { viewport: { width: 1280, height: 800 }, reducedMotion: 'reduce' };
  const context = await browser.newContext({ ...defaults, ...options });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  watchForProblems(page, url);
  try {
    if (atRest) await browserAtRest(browser);
    await page.goto(url);
    const result = await use(page);
    assert.deepEqual(page.problems, []);
    return result;
  } catch (error) {
    if (page.problems.length) console.error(page.problems.join('\n'));
    throw error;
  } finally {
    await context.close();
  }
}

/** Polls with `evaluate`, since the content policy forbids the `eval` that waitForFunction needs. */
export async function waitUntil(page, condition, argument) {
  const deadline = Date.now() + 60_000;
  while (!(await page.evaluate(condition, argument))) {
    assert.ok(Date.now() < deadline, `timed out waiting for ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 15));
  }
}

/** Waits until a graph has been painted from data at least `count` times. Polling would slow the page. */
export const graphDrawn = (page, count = 1) =>
  page.evaluate(
    (least) =>
      new Promise((resolve, reject) => {
        const check = () => performance.getEntriesByName('graph-drawn').length >= least && resolve();
        new PerformanceObserver(check).observe({ type: 'mark' });
        check();
        setTimeout(reject, 60_000, new Error('timed out waiting for a graph'));
      }),
    count,
  );

/** Waits until a profile's page has no question unanswered and has painted the answers. */
export const settled = (page) =>
  waitUntil(page, async () => {
    const isIdle = () => document.querySelector('.shell[aria-busy=false]') !== null;
    if (!isIdle()) return false;
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    return isIdle();
  });

const axeFile = createRequire(import.meta.url).resolve('axe-core/axe.min.js');

/** The serious and critical axe-core violations in the page as it stands. `only` narrows the rules. */
export async function seriousViolations(page, only = {}) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(fs.readFileSync(axeFile, 'utf8'));
  const options = { resultTypes: ['violations'], preload: false, ...only };
  const violations = await page.evaluate(async (given) => (await window.axe.run(given)).violations, options);
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}: ${node.failureSummary}`));
}

/** Fails on any such violation, in either theme. */
export async function assertAccessible(page) {
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    // Only contrast depends on the theme, so the other rules run once.
    const only = colorScheme === 'dark' ? { runOnly: ['color-contrast'] } : {};
    assert.deepEqual(await seriousViolations(page, only), [], `in the ${colorScheme} theme`);
  }
}
