#include "export/palette.h"

#include <math.h>

/** In percent. A hue of 0 keeps the subject's. */
static const struct tone {
    int hue, saturation, lightness;
} tones[SUBJECT_KIND_COUNT] = {
    [KIND_PROGRAM] = { 0, 94, 73 },   [KIND_LIBRARY] = { 0, 58, 78 },
    [KIND_KERNEL] = { 0, 46, 81 },    [KIND_UNKNOWN] = { 35, 9, 81 },
    [KIND_WAITING] = { 220, 26, 88 }, [KIND_SYNTHETIC] = { 35, 12, 90 },
    [KIND_PYTHON] = { 0, 56, 70 },
};

uint32_t palette_rgb(double hue, double saturation, double lightness)
{
    static const int phases[] = { 0, 8, 4 }; // Of red, green and blue, in twelfths of the wheel.
    double reach = saturation / 100.0 * fmin(lightness, 100 - lightness);
    uint32_t rgb = 0;
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        double turn = fmod(phases[i] + hue / 30.0, 12);
        double level = lightness - reach * fmax(-1, fmin(1, fmin(turn - 3, 9 - turn)));
        rgb = rgb << 8 | (uint32_t)lround(2.55 * level);
    }
    return rgb;
}

uint32_t palette_fill(enum subject_kind kind, struct subject_colour colour, bool inlined)
{
    const struct tone *tone = &tones[kind];
    double shade = (colour.shade - 50) / (kind == KIND_SYNTHETIC ? 50.0 : 14.0);
    return palette_rgb(tone->hue ?: colour.hue, tone->saturation,
                       fmin(100, tone->lightness + shade + (inlined ? 10 : 0)));
}

uint32_t palette_change(double base, double new)
{
    uint32_t faint = new > base ? MORE_FAINT : LESS_FAINT,
             strong = new > base ? MORE_STRONG : LESS_STRONG, rgb = 0;
    double amount = 0.4 + 0.6 * fmin(1, fabs(log2(new / base)));
    for (int shift = 0; shift < 24; shift += 8) {
        double start = faint >> shift & 0xff, end = strong >> shift & 0xff;
        rgb |= (uint32_t)lround(start + (end - start) * amount) << shift;
    }
    return rgb;
}
