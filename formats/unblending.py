"""Blending undone: the shading and ink layers that turn given flats into a given picture."""

import numpy as np

from ..drawing import labelmap

_CHUNK = 2**14
"""Pixels at a time, so that the arithmetic stays in the processor's cache."""
_TINY = np.float32(1e-6)
_HALF_LEVEL = np.float32(0.49 / 255)
"""An error that rounding surely removes."""
_ROUNDING = 0.51
"""An error, in levels, that rounding may have made."""
_MOST_TINT = np.float32(0.05)
_LEAST_GRIP = np.float32(0.5)
"""A dark channel needs a strong multiply to fall a few levels, and a bright one a strong screen to rise, which would
stain a refill. So a channel's layer passes its fair share by at most `_MOST_TINT`, and a grey layer is fitted as if
the squares of the channels that it acts on summed to at least this. The rest is added or subtracted."""

type Shading = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""Layers to multiply, to screen, to add and to subtract, in that order."""


def _shading(flat: np.ndarray, wanted: np.ndarray) -> Shading:
    """Planes (3, N) from 0 to 1 give the levels (3, N) that turn `flat` into `wanted` in 8-bit arithmetic.

    Many answers would do. This one is near to a grey shadow or light, so that it still shades a flat of another
    colour: a pure red says nothing of its own blue channel, which takes the shadow that the red one shows.
    """
    room, change = 1 - flat, wanted - flat
    darker = np.minimum((flat * change).sum(0) / np.maximum((flat * flat).sum(0), _LEAST_GRIP), 0)
    lighter = np.maximum((room * change).sum(0) / np.maximum((room * room).sum(0), _LEAST_GRIP), 0)
    # What the greys leave over goes to the layer that has more effect on that channel.
    shaded = flat * (1 + darker)
    left_over = wanted - shaded - (1 - shaded) * lighter
    shadow = 1 + darker + left_over * flat / (flat * flat + room * room)
    needed = (wanted + _HALF_LEVEL * room) / (flat + _TINY)
    shadow = np.rint(255 * needed.clip(shadow - _MOST_TINT, shadow).clip(0, 1))
    shaded = np.rint(flat * shadow) / 255
    room, slack = 1 - shaded + _TINY, _HALF_LEVEL * shaded
    light = np.minimum(np.maximum(lighter, (wanted - shaded - slack) / room), (wanted - shaded + slack) / room)
    light = np.rint(255 * np.minimum(light, lighter + _MOST_TINT).clip(0, 1))
    rest = np.rint(255 * (wanted - shaded) - room * light)
    return shadow, light, rest.clip(0), (-rest).clip(0)


def shading_of(flats: np.ndarray, picture: np.ndarray) -> Shading:
    """The layers over `flats` that give `picture` exactly."""
    shading = np.full_like(flats, 255), np.zeros_like(flats), np.zeros_like(flats), np.zeros_like(flats)
    rows = [array.reshape(-1, 3) for array in (flats, picture, *shading)]
    for start in range(0, len(rows[0]), _CHUNK):
        flat, wanted, *results = (array[start : start + _CHUNK] for array in rows)
        if not np.array_equal(flat, wanted):
            planes = (np.ascontiguousarray(array.T) / np.float32(255) for array in (flat, wanted))
            for result, levels in zip(results, _shading(*planes), strict=True):
                result.T[:] = levels
    return shading


def _unmixed(mixed: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The colour that has this `share` in a mix with `other`, as far as any colour can."""
    return ((mixed - (1 - share) * other) / np.maximum(share, _TINY)).clip(0, 255)


def lift_ink(
    picture: np.ndarray, flats: np.ndarray, colour: np.ndarray, ink: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """What lies under a picture's ink, and the ink's colour in it. None if the picture has no such ink on it.

    Where the ink hides most of the paint, the nearest shading is carried on under it.
    """
    covered = np.nonzero(ink)
    cover = ink[covered][:, None] / np.float32(255)
    seen, flat, pen = (array[covered].astype(np.float32) for array in (picture, flats, colour))
    unexplained = np.abs(seen - flat - cover * (pen - flat))
    if unexplained.sum() >= np.abs(seen - flat).sum():
        return None
    under, own, clear = picture.copy(), colour.copy(), ink < 128
    below = np.where(unexplained <= _ROUNDING, flat, _unmixed(seen, pen, 1 - cover))
    under[covered] = np.rint(below)
    if (hidden := ~clear[covered]).any():
        places = np.arange(clear.size, dtype=np.int32).reshape(clear.shape)
        nearest = labelmap.extend(places, clear)[covered][hidden, 0]
        shadow, light, added, taken = shading_of(flats.reshape(-1, 3)[nearest], under.reshape(-1, 3)[nearest])
        shaded = flat[hidden] * shadow / 255
        below[hidden] = (shaded + (255 - shaded) * light / 255 + added - taken).clip(0, 255)
    own[covered] = pen = np.rint(_unmixed(seen, below, cover))
    # Ink at the end of its range can leave a difference, which goes back to the paint.
    missed = np.abs(cover * pen + (1 - cover) * below - seen) > _ROUNDING
    under[covered] = np.rint(np.where(missed, _unmixed(seen, pen, 1 - cover), below))
    return under, own
