// What a person does on a profile's page, and what they then see.
import { settled } from './browser.mjs';

const ROW_HEIGHT = 20;

/** A point in the window: in a row of the canvas, a fraction of the way across. */
export async function pointInRow(page, row, across, top = 0) {
  const { x, y, width } = await page.locator('.stage canvas').boundingBox();
  return [x + across * width, y + top + (row + 0.5) * ROW_HEIGHT];
}

/** Presses keys one by one, letting the page answer each. */
export async function press(page, ...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settled(page);
  }
}

export async function click(page, role, name) {
  await page.getByRole(role, { name }).first().click();
  await settled(page);
}

export async function search(page, pattern) {
  await page.getByRole('searchbox').fill(pattern);
  await settled(page);
}

/** The text of each element that a selector finds, with its white space tidied. */
export const texts = async (page, selector) =>
  (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim());

export const text = async (page, selector) => (await texts(page, selector)).join(' | ');

export const addressed = (page, name) => new URL(page.url()).searchParams.get(name);

/** All that the page shows: its text, what is selected, and the pixels of its canvas. */
export async function appearance(page) {
  await page.mouse.move(0, 0);
  await settled(page);
  return page.evaluate(() => ({
    text: document.querySelector('.shell').innerText,
    search: document.querySelector('[role=searchbox]').value,
    selected: [...document.querySelectorAll('[aria-selected=true]')].map((each) => each.textContent),
    picture: document.querySelector('.stage canvas')?.toDataURL(),
  }));
}
