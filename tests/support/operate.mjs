// Operates every control that a page shows: buttons, links, fields, rows, pictures, the items of every menu
// that those open, and the keys that its help lists. It runs inside the page, where a step takes
// milliseconds, so it is one function that refers to nothing outside itself.

/** Gives the names of the controls that it operated, and a sentence for each that misbehaved. */
export async function operateEverything() {
  const ROLES = '[role=button], [role=slider], [role=option]';
  const CONTROLS = `button, a[href], input, textarea, select, summary, ${ROLES}, .grid-row, .stage-surface`;
  /** Of a list of controls that differ only in their data, the first stands for all. */
  const LISTED = '.list-row, .node, .grid-row, [role=option], .lane-header, .baseline, .chip';
  const KEY_NAMES = { '←': 'ArrowLeft', '↑': 'ArrowUp', '↓': 'ArrowDown', '→': 'ArrowRight', Esc: 'Escape' };
  const [faults, worked, idle] = [[], new Set(), new Set()];
  let [requests, departures] = [0, 0];

  for (const [owner, name] of [
    [window, 'fetch'],
    [Response.prototype, 'text'],
    [Response.prototype, 'blob'],
  ]) {
    const real = owner[name];
    owner[name] = function (...given) {
      requests++;
      return real.apply(this, given).finally(() => requests--);
    };
  }
  // Nobody looks, and compositing in software would take most of the time.
  document.documentElement.style.opacity = '0';
  // Leaving the page, saving a file, choosing one and copying are effects, but must not happen.
  navigator.clipboard.writeText = async () => void departures++;
  window.navigation.addEventListener('navigate', (event) => {
    if (event.destination.sameDocument) return;
    departures++;
    event.preventDefault();
  });
  HTMLInputElement.prototype.click = () => departures++;

  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const isBusy = () => requests > 0 || document.querySelector('[aria-busy=true]') !== null;
  async function settle() {
    for (let calm = 0; calm < 2; calm = isBusy() ? 0 : calm + 1)
      await (isBusy() ? pause(2) : window.scheduler.postTask(() => {}, { priority: 'user-visible' }));
  }
  const popup = () => [...document.querySelectorAll('.popup, dialog[open]')].at(-1);
  const wordsOf = (element) =>
    (element.ariaLabel || element.title || element.textContent).replace(/[\d.,]+/g, '#').slice(0, 50);
  const nameOf = (element) =>
    element.matches(LISTED) || element.parentElement.matches(LISTED)
      ? `${element.classList[0] ?? 'button'} in ${element.parentElement.closest('[aria-label]')?.ariaLabel}`
      : `${element.localName} ${element.matches('.tab') ? element.textContent : wordsOf(element)}`;
  const controlsIn = (root) =>
    [...root.querySelectorAll(CONTROLS)].filter(
      (each) =>
        each.checkVisibility() &&
        !each.matches(':disabled, [readonly], [aria-current=true], .segmented [aria-pressed=true]'),
    );

  /** What Back must restore. Rows that come and go with scrolling are left out. */
  function state() {
    const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
    const texts = '.status-total, .chips, .inspected-name, .calls, .grid-header, li.row .name';
    return JSON.stringify([
      location.href,
      all(texts, (each) => each.textContent),
      all('[role=searchbox], [type=search]', ({ value }) => value),
      all(
        '[aria-current=true], [aria-pressed=true]',
        (each) => each.checkVisibility() && wordsOf(each),
      ).filter(Boolean),
    ]);
  }

  const press = (key, modifiers, target = document.activeElement ?? document.body) =>
    target.dispatchEvent(
      new KeyboardEvent('keydown', { key, bubbles: true, cancelable: true, ...modifiers }),
    );

  /** Over a picture, the pointer is on the first box below the root. */
  function point(element, type) {
    const { x, y, height } = element.getBoundingClientRect();
    const down = element.matches('.timeline *') ? 86 : Math.min(30, height / 2);
    const place = { clientX: x + 20, clientY: y + down, bubbles: true, cancelable: true };
    element.dispatchEvent(new MouseEvent(type, place));
  }

  async function use(element) {
    if (element.matches('[role=slider]')) {
      press(element.matches('.start') ? 'ArrowRight' : 'ArrowLeft', {}, element);
    } else if (element.matches('input:not([type=checkbox]), textarea')) {
      element.focus();
      element.value = element.value === 'a' ? 'e' : 'a';
      element.dispatchEvent(new InputEvent('input', { bubbles: true }));
      if (element.matches('[type=search]')) await pause(150);
      if (element.matches('[list]')) element.dispatchEvent(new Event('change'));
    } else {
      point(element, 'click');
    }
  }

  async function dismiss() {
    for (let open; (open = popup()); await pause(0)) {
      if (open.matches('dialog')) open.close();
      else press('Escape', {}, open);
    }
    document.querySelector('.toast')?.remove();
    document.activeElement?.blur();
  }

  const snapshot = () => [
    document.body.outerHTML +
      [...document.querySelectorAll('input, textarea')].map((each) => each.value + each.checked),
    document.activeElement,
    departures,
    location.href,
  ];

  /** Does something, notes whether anything came of it, and goes Back if it was a step. */
  async function attempt(name, act, whileOpen) {
    const [before, seen, entry] = [state(), snapshot(), window.navigation.currentEntry.index];
    await act();
    await settle();
    const hasEffect = snapshot().some((part, index) => part !== seen[index]);
    (hasEffect ? worked : idle).add(name);
    const failure = document.querySelector('.notice.danger, .state.error')?.textContent;
    if (failure) faults.push(`${name} failed: ${failure}`);
    const steps = window.navigation.currentEntry.index - entry;
    if (steps !== Number(location.href !== seen[3])) faults.push(`${name} took ${steps} steps of Back`);
    await whileOpen?.();
    await dismiss();
    if (steps < 1) return;
    await window.navigation.back().finished;
    await settle();
    if (state() !== before) faults.push(`Back after ${name} gave ${state()} in place of ${before}`);
  }

  /** `open` brings up the menu or dialog that `find` looks in, each time anew. */
  async function operate(name, find, act, open = async () => {}) {
    if (worked.has(name)) return;
    await open();
    const element = find();
    let inside = [];
    const outer = popup();
    const look = () => (inside = popup() && popup() !== outer ? controlsIn(popup()).map(nameOf) : []);
    if (element) await attempt(name, () => act(element), look);
    else await dismiss();
    const reopen = async () => {
      await open();
      const again = find();
      if (again) await act(again);
      await settle();
      for (const field of popup()?.querySelectorAll('[required]') ?? []) if (!field.value) await use(field);
    };
    // What removes a thing goes last, since the other items need it.
    const isFinal = (item) => Number(/delete|trash/i.test(item));
    const entry = window.navigation.currentEntry;
    for (const item of inside.sort((a, b) => isFinal(a) - isFinal(b))) {
      const findItem = () => popup() && controlsIn(popup()).find((each) => nameOf(each) === item);
      await operate(`${item}, in a pop-up`, findItem, use, reopen);
      if (window.navigation.currentEntry !== entry) await window.navigation.traverseTo(entry.key).finished;
      await settle();
    }
  }

  async function operateControls() {
    const done = new Set();
    for (
      let name;
      (name = controlsIn(document)
        .map(nameOf)
        .find((each) => !done.has(each)));
      done.add(name)
    ) {
      const wanted = name;
      const find = () => controlsIn(document).find((each) => nameOf(each) === wanted);
      const [hasMenu, isPicture] = ['.node, .grid-row, .stage-surface', '.stage-surface'].map((kind) =>
        find().matches(kind),
      );
      if (find().matches('.stage-surface') && document.querySelector('.cover .state')) continue;
      await operate(name, find, use);
      if (hasMenu) await operate(`the menu of ${name}`, find, (element) => point(element, 'contextmenu'));
      if (isPicture)
        await operate(`a double click on ${name}`, find, (element) => point(element, 'dblclick'));
    }
  }

  async function listedKeys() {
    press('?');
    const sections = [...document.querySelectorAll('.help section')];
    const keys = sections
      .filter((section) => section.firstChild.textContent !== 'Mouse')
      .flatMap((section) => [...section.querySelectorAll('kbd')].map(({ textContent }) => textContent));
    await dismiss();
    return [...new Set(keys)];
  }

  async function operateKeys(keys) {
    for (const spelt of keys.filter((each) => !worked.has(`the key ${each}`))) {
      const [, modifier, key] = /^(?:(Ctrl|Shift)\+)?(.+)$/.exec(spelt);
      const modifiers = { ctrlKey: modifier === 'Ctrl', shiftKey: modifier === 'Shift' };
      await attempt(`the key ${spelt}`, () =>
        press(KEY_NAMES[key] ?? (modifiers.ctrlKey ? key.toLowerCase() : key), modifiers),
      );
    }
  }

  async function goOn(act) {
    await act();
    await settle();
    await dismiss();
  }

  await settle();
  const keys = await listedKeys();
  const tabs = () => [...document.querySelectorAll('.tab')];
  // Some controls appear only once something is selected, searched for, zoomed to or filtered.
  const preparations = [
    () => {},
    async () => {
      document.querySelector('.list-row, li.row [type=checkbox]')?.dispatchEvent(new MouseEvent('click'));
      await settle();
      const search = document.querySelector('[role=searchbox]');
      if (search) await use(search);
      for (const control of document.querySelectorAll('.range-handle.start, .activity .disclosure'))
        await use(control);
    },
  ];
  for (const prepare of preparations) {
    await goOn(prepare);
    for (let view = 0; view < Math.max(1, tabs().length); view++) {
      await goOn(() => tabs()[view]?.click());
      if (prepare !== preparations[0]) await goOn(() => press('+'));
      await operateControls();
      await operateKeys(keys);
    }
  }
  return { faults, worked: [...worked], idle: [...idle].filter((name) => !worked.has(name)) };
}
