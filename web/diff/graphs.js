// The flame graph of a diff: both sides overlaid, side by side, or one at a time. The layout is always that
// of both together, so nothing moves from one to another.
import { Viewport } from '../model/viewport.js';
import { segmented } from '../ui/controls.js';
import { h } from '../ui/dom.js';
import { flameView } from '../views/flame.js';
import { costKind, diffState } from './changes.js';
import { changeTooltip } from './figures.js';
import { DiffPainter } from './painter.js';

/** @import { App, Part } from '../views/app.js' */

/** Shows one side, and then each time the other. @param {App} app */
export function flipSides(app) {
  const { mode, side } = diffState(app);
  app.set({ view: '', mode: 'flip', side: mode === 'flip' && side === 'base' ? 'new' : 'base' });
}

/** @param {App} app @param {Viewport} viewport @param {() => 'base' | 'next' | null} side */
function pane(app, viewport, side) {
  const { paint, figure } = new DiffPainter(viewport, () => costKind(app), side);
  const graph = flameView(app, {
    viewport,
    paint,
    figure,
    tooltip: (entry) => changeTooltip(entry, costKind(app)),
  });
  const label = h('h2', 'eyebrow');
  return {
    graph,
    element: h('div', 'diff-pane', label, graph.element),
    update() {
      label.hidden = diffState(app).mode !== 'sides';
      label.textContent = side() === 'base' ? 'Base' : 'New';
      graph.update();
    },
  };
}

/** @param {App} app @returns {Part} */
export function diffFlameView(app) {
  const viewport = new Viewport();
  const main = pane(app, viewport, () => {
    const { mode, side } = diffState(app);
    if (mode === 'flip') return side === 'base' ? 'base' : 'next';
    return mode === 'sides' ? 'next' : null;
  });
  /** @type {typeof main | undefined} */
  let base;
  const element = h('div', 'diff-panes', main.element);
  const modes = segmented(
    'Layout',
    [
      ['overlay', 'Overlay'],
      ['sides', 'Side by side'],
      ['flip', 'Flip'],
    ],
    (mode) => app.set({ mode, side: 'new' }),
  );
  const sides = segmented(
    'Side shown',
    [
      ['base', 'Base'],
      ['new', 'New'],
    ],
    (side) => app.set({ side }),
  );
  sides.element.title = 'Flip between the sides (s)';

  return {
    element,
    controls: h('div', 'view-controls', modes.element, sides.element, main.graph.controls),
    picture: () => main.graph.picture?.() ?? null,
    onKey: (event) => main.graph.onKey?.(event) ?? false,
    stepMatch: (direction) => main.graph.stepMatch?.(direction),
    update() {
      const { mode, side } = diffState(app);
      modes.show(mode);
      sides.show(side);
      sides.element.hidden = mode !== 'flip';
      if (mode === 'sides' && !base) element.prepend((base = pane(app, viewport, () => 'base')).element);
      if (base) base.element.hidden = mode !== 'sides';
      if (mode === 'sides') base?.update();
      main.update();
    },
  };
}
