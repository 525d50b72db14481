"""Made-up doodles, each within about a unit of the origin. Some of their strokes bound areas, and some do not."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from .strokes import Part, arc, loose, outline, placed, scatter, shape, stretched, through, turn

type Doodle = Callable[[Generator], list[Part]]


def blob(random: Generator) -> list[Part]:
    part = shape(random, outline(random), 0.35, random.choice([0, random.random()]))
    return stretched([part], *random.uniform(0.6, 1.1, 2))


def lobe(random: Generator) -> list[Part]:
    """A leaf, petal, ear or limb from the origin to 1, which is open where it joins."""
    root, waist = random.choice([0, 0.08, 0.25]), random.uniform(0.1, 0.35)
    tip = [1] if random.random() < 0.5 else [1 - 0.8j * waist, 1 + 0.8j * waist]
    path = through([-1j * root, 0.55 - 1j * waist, *tip, 0.55 + 1j * waist, 1j * root], random.choice([0.05, 0.3]), 28)
    return [Part([path], [path], hides=random.random() < 0.6)]


def scribble(random: Generator) -> list[Part]:
    count = int(random.integers(3, 12))
    corners = np.linspace(-1, 1, count) + 0.5j * (-1) ** np.arange(count) + scatter(random, 0.2, count)
    return [loose(through(corners, random.choice([0, 0.3]), 8 * count))]


def marks(random: Generator) -> list[Part]:
    """Dots, hatching, grass or rain."""
    count, span = int(random.integers(1, 14)), random.choice([0.02, 0.2, 0.6, 1.2]) * turn(random.uniform(0, 7))
    starts = scatter(random, 0.5, count) if random.random() < 0.5 else np.linspace(-1, 1, count // 2 + 1)
    return [loose(*(arc(random, start, span * (1 + scatter(random, 0.2)[0])) for start in starts))]


def grass(random: Generator) -> list[Part]:
    """A row of blades or furrows, up to a page wide."""
    places, span = (
        np.linspace(-1, 1, random.integers(4, 16)),
        -1j * random.uniform(0.1, 0.7) * turn(random.normal(0, 0.4)),
    )
    spans = span * (1 + scatter(random, 0.2, len(places)))
    return [
        loose(
            *(
                arc(random, at, span)
                for at, span in zip(places + scatter(random, 0.05, len(places)), spans, strict=True)
            )
        )
    ]


def bird(random: Generator) -> list[Part]:
    return [loose(through([-1, -0.5 - 0.5j, 0], 0.3, 12), through([0, 0.5 - 0.5j, 1], random.uniform(0.1, 0.4), 12))]


def writing(random: Generator) -> list[Part]:
    """A signature or a caption."""
    places = 0.55 * (np.arange(count := random.integers(3, 12)) - count / 2)
    letters = (at + random.choice([-0.2, 0, 0.2], 5) + 1j * random.choice([-0.35, 0, 0.35], 5) for at in places)
    return [loose(*(through(corners, random.choice([0, 0.3]), 20) for corners in letters))]


def _detail(random: Generator, count: int, spread: float) -> list[Part]:
    """Small marks to lie within a shape."""
    kinds: list[Doodle] = [blob, blob, marks, scribble, lambda random: [loose(arc(random, -1, 2, 1.5))]]
    drawn = [
        placed(kinds[random.integers(5)](random), at, random.uniform(0.06, 0.3))
        for at in scatter(random, spread, count)
    ]
    return [part for parts in drawn for part in parts]


def face(random: Generator) -> list[Part]:
    """With ears, and whiskers or a sun's rays."""
    parts, ear, spread = [], lobe(random), random.uniform(0.4, 1.2)
    for way in [-1j * turn(spread), -1j * turn(-spread)] * (random.random() < 0.7):
        parts += placed(ear, random.uniform(0.75, 1) * way, random.uniform(0.5, 1.1) * way)
    parts += [shape(random, outline(random), 0.2), *_detail(random, int(random.integers(5)), 0.3)]
    if random.random() < 0.3:
        ways = np.exp(2j * np.pi * np.linspace(0, 1, random.integers(5, 16), endpoint=False))
        parts.append(
            loose(*(arc(random, way * random.uniform(0.9, 1.3), way * random.uniform(0.4, 0.9), 0.2) for way in ways))
        )
    elif random.random() < 0.8:
        root, fan = random.uniform(0.1, 0.9), random.uniform(0.05, 0.4)
        rows = [(side, row) for side in (-1, 1) for row in np.arange(random.integers(1, 5)) - 1]
        lengths = random.uniform(0.7, 2.2) * random.uniform(0.6, 1.5, len(rows))
        spans = [(side * root + 0.2j * (1 + row), side * turn(side * row * fan)) for side, row in rows]
        parts.append(loose(*(arc(random, at, way * length) for (at, way), length in zip(spans, lengths, strict=True))))
    return placed(parts, 0, 0.65)


def trunk(random: Generator) -> list[Part]:
    """Two sides from the origin down to 1j, as of a trunk, a neck or a tower. Most have no line across their foot."""
    along, width = np.linspace(0, 1, 20), random.uniform(0.05, 0.24)
    flare, lean = random.choice([0, 0, 0.1, 0.45]), random.normal(0, 0.08) * along ** random.choice([1, 2])
    left, right = (
        side * (width + flare * random.uniform(0.3, 1.2) * along ** random.uniform(1.2, 4)) + lean + 1j * along * length
        for side, length in zip((-1, 1), random.uniform(0.9, 1.08, 2), strict=True)
    )
    area = np.r_[left, right[::-1]]
    return [Part([area] if random.random() < 0.25 else [left, right], [area], hides=random.random() < 0.3)]


def tree(random: Generator) -> list[Part]:
    crown = outline(random)
    if random.random() < 0.2:
        steps = np.arange(2 * (tiers := random.integers(1, 6)) + 1)
        side = (steps + 1) // 2 / tiers * np.where(steps % 2, 1, 0.45) + 1j * (2 * ((steps + 1) // 2) / tiers - 1.1)
        crown = through(np.r_[side[::-1], -side.conj()] + scatter(random, 0.04, 2 * len(side)), 0, 96)
    top = stretched([shape(random, crown, 0.3, random.choice([0, 0, random.random()]))], *random.uniform(0.35, 0.75, 2))
    top += _detail(random, int(random.choice([0, 0, 3])), 0.2)
    stem = placed(
        trunk(random), 1j * (top[0].area[0].imag.max() - random.uniform(0.05, 0.45)), random.uniform(0.6, 1.4)
    )
    return placed(stem + top if random.random() < 0.6 else top + stem, -0.5j)


def _head(random: Generator) -> list[Part]:
    if random.random() < 0.35:
        return blob(random)
    count, heart = random.integers(3, 10), random.uniform(0.05, 0.4)
    ways = np.exp(2j * np.pi * (np.arange(count) + random.normal(0, 0.15, count)) / count)
    petals = [part for way in ways for part in placed(lobe(random), 0.9 * heart * way, way * random.uniform(0.6, 1))]
    return petals + placed(blob(random), 0, heart)


def plant(random: Generator) -> list[Part]:
    """Stems of one line each, with leaves, twigs and flowers, and perhaps a pot."""
    parts, count = [], random.choice([1, 1, 1, 2, 3, 5, 8])
    for _ in range(count):
        span = -1j * random.uniform(0.7, 1.5) * turn(random.normal(0, 0.1 if count == 1 else 0.4))
        stem = arc(random, 0.6j + random.normal(0, 0.07), span, 0.8 if count > 1 else 0.3)
        parts.append(loose(stem))
        leafy = random.random() < 0.5
        for at in random.choice(stem[2:], random.integers(2 + 5 // count)):
            way = span * random.uniform(0.15, 0.45) * turn(random.choice([-1, 1]) * random.uniform(0.5, 1.5))
            parts += placed(lobe(random), at, way) if leafy else [loose(arc(random, at, way, 0.9))]
        if random.random() < 0.85 / count**0.5:
            parts += placed(_head(random), stem[-1], random.uniform(0.25, 0.6) / count**0.5)
    if random.random() < 0.45:
        return parts + placed(stretched(vessel(random), *random.uniform(0.25, 0.6, 2)), 0.85j)
    return parts


def vessel(random: Generator) -> list[Part]:
    """A pot, a cup or a hull, which may have no line across its top."""
    foot = random.uniform(0.5, 1.1)
    corners = np.array([-1 - 0.8j, 0.8j - foot, 0.8j + foot, 1 - 0.8j]) + scatter(random, 0.08, 4)
    path = through(corners, random.choice([0, 0.1, 0.4]))
    rim = [path[[0, -1]]] * (random.random() < 0.7)
    return [Part([path, *rim], [path])]


def arches(random: Generator) -> list[Part]:
    """Houses, posts, bushes or shoulders, with no line below them."""
    parts, count = [], random.choice([1, 1, 1, 2, 4])
    for place in range(count):
        width, top = random.uniform(0.25, 0.8) / count**0.7, random.uniform(-1, 0)
        roof = [1j * (top - random.uniform(0.2, 1) * width)] * (random.random() < 0.6)
        corners = np.array([1j - width, 1j * top - width, *roof, 1j * top + width, 1j + width])
        path = through(corners + scatter(random, 0.05, len(corners)), random.choice([0, 0.05, 0.4]))
        one = [Part([path, *[corners[[1, -2]]] * (random.random() < 0.4)], [path])]
        parts += placed(
            one + placed(_detail(random, int(random.integers(3)), 0.3), 0.3j, width), (2 * place + 1) / count - 1
        )
    return parts


def creature(random: Generator) -> list[Part]:
    """On two legs or four. The gaps between its limbs are paper."""
    upright, thin = random.random() < 0.4, random.random() < 0.5
    width, height = (random.uniform(0.15, 0.4), 0.5) if upright else (0.7, random.uniform(0.2, 0.45))
    feet = np.linspace(-0.65, 0.65, 2 if upright else random.integers(2, 5)) * width + 0.6j * height
    limbs: list[tuple[complex, complex]]
    limbs = [(foot, 1j * turn(random.normal(-0.3 * foot.real / width, 0.15))) for foot in feet]
    limbs += [(side * 0.8 * width - 0.1j, side * turn(random.normal(0, 0.7))) for side in (-1, 1)[: 1 + upright]]
    parts = []
    for at, way in limbs:
        span = way * random.uniform(0.45, 0.8)
        parts += [loose(arc(random, at, span))] if thin else placed(stretched(lobe(random), 1, 0.6), at, span)
    stick = upright and thin and random.random() < 0.5
    body = stretched([shape(random, outline(random), 0.3)], width, height)
    parts += [loose(*(np.array([at, 1j * at.imag, -0.5j]) for at, _ in limbs))] if stick else body
    return parts + placed(face(random), -0.75j if upright else 0.8 - 0.3j, random.uniform(0.35, 0.65))


def sprawl(random: Generator) -> list[Part]:
    """A closed body with long limbs and tails. The bays between them are paper, however nearly they close."""
    body, parts = stretched([shape(random, outline(random), 0)], *random.uniform(0.2, 0.55, 2)), []
    for root in random.choice(body[0].area[0], random.integers(2, 7)):
        spine = arc(random, 0.7 * root, np.sign(root) * random.uniform(0.5, 1.4), random.choice([0.7, 2.5]))
        widths = np.linspace(random.uniform(0.04, 0.16), random.uniform(0, 0.1), len(spine))
        across = 1j * np.sign(np.gradient(spine)) * widths
        path = np.r_[spine + across, (spine - across)[::-1]]
        parts.append(Part([np.r_[path, path[0]]], [path]))
        if random.random() < 0.4:
            parts += placed([shape(random, outline(random), 0)], spine[-1], random.uniform(0.1, 0.25))
    return parts + body + _detail(random, int(random.integers(4)), 0.12)


def heap(random: Generator) -> list[Part]:
    """Any shapes that overlap."""
    places = scatter(random, 0.45, int(random.integers(2, 7)))
    return [part for at in places for part in placed(blob(random), at, random.uniform(0.2, 0.7))]


SUBJECTS: list[Doodle] = [
    blob,
    face,
    face,
    tree,
    tree,
    tree,
    plant,
    plant,
    plant,
    vessel,
    arches,
    creature,
    creature,
    sprawl,
    sprawl,
    heap,
]
TRIFLES: list[Doodle] = [marks, marks, scribble, bird, writing, blob, face]
