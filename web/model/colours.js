// A subject's colours in each theme. The server picks its hue and shade, so they are the same everywhere.

/** @import { Subject } from './answers.js' */
/** @typedef {Pick<Subject, 'kind' | 'hue' | 'shade'>} Colourable */
/** @typedef {'plain' | 'inlined' | 'faded'} Emphasis */
/** @typedef {{ fill: string, text: string }} BoxColours */

/**
 * Saturation and lightness in the light theme, then in the dark one. Greys have a hue of their own.
 * @type {Record<Subject['kind'], { hue?: number, light: number[], dark: number[] }>}
 */
const TONES = {
  program: { light: [94, 73], dark: [72, 62] },
  library: { light: [58, 78], dark: [38, 64] },
  kernel: { light: [46, 81], dark: [27, 66] },
  unknown: { hue: 35, light: [9, 81], dark: [6, 60] },
  waiting: { hue: 220, light: [26, 88], dark: [13, 29] },
  python: { light: [56, 70], dark: [36, 58] },
  synthetic: { hue: 35, light: [12, 90], dark: [3, 25] },
};

/**
 * As "#rrggbb", which a canvas parses several times faster than `hsl()`, and it does so for each box.
 * @param {number} hue @param {number} saturation @param {number} lightness both in percent
 */
function hexOf(hue, saturation, lightness) {
  const reach = (saturation / 100) * Math.min(lightness, 100 - lightness);
  const channel = (/** @type {number} */ offset) => {
    const turn = (offset + hue / 30) % 12;
    return Math.round(2.55 * (lightness - reach * Math.max(-1, Math.min(turn - 3, 9 - turn, 1))));
  };
  return `#${((1 << 24) | (channel(0) << 16) | (channel(8) << 8) | channel(4)).toString(16).slice(1)}`;
}

/** @param {Colourable} subject @param {boolean} isDark @param {Emphasis} emphasis @returns {BoxColours} */
export function boxColours({ kind, hue: ownHue, shade }, isDark, emphasis = 'plain') {
  const tone = TONES[kind] ?? TONES.unknown;
  const hue = tone.hue ?? ownHue;
  let [saturation, lightness] = isDark ? tone.dark : tone.light;
  lightness += (shade - 50) / (kind === 'synthetic' ? 50 : 14);
  if (emphasis === 'inlined') lightness = Math.min(100, lightness + (lightness > 50 ? 10 : 0));
  if (emphasis === 'faded') {
    saturation *= isDark ? 0.25 : 0.55;
    lightness = isDark ? 21 : 92;
  }
  const textLightness = lightness < 50 ? 80 : emphasis === 'faded' ? 32 : isDark ? 7 : 13;
  const text = hexOf(hue, Math.min(saturation, 35), textLightness);
  return { fill: hexOf(hue, saturation, lightness), text };
}
