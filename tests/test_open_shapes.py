"""Shapes that a doodle only suggests: what is closed, where, and what is left open."""

from itertools import product

import cv2
import numpy as np
import pytest
import torch
from drawings import BLUE, GREEN, RED, array, at, colours, dabbed, flats, image, transparent
from torch.utils.data import default_collate

from sketchbridge import api
from sketchbridge.drawing import graph, line_networks, open_shapes, silhouettes
from sketchbridge.drawing.flatting import flat
from sketchbridge.drawing.morphology import dilate, erode
from sketchbridge.drawing.reading import read
from sketchbridge.tools.silhouettes.__main__ import SilhouetteObjective
from sketchbridge.tools.silhouettes.strokes import Part

PAPER, BLACK, SKY = (255, 255, 255), (0, 0, 0), (0.04, 0.04)
PEAK = [(0.08, 0.8), (0.49, 0.18), (0.64, 0.5), (0.92, 0.74)]
LEFT, RIGHT = [(0.44, 0.48), (0.43, 0.7), (0.36, 0.9)], [(0.56, 0.48), (0.57, 0.7), (0.65, 0.88)]


def ring(x, y, radius, start=0, end=360):
    angles = np.radians(np.linspace(start, end, 90))
    return np.c_[x + radius * np.cos(angles), y + radius * np.sin(angles)]


def drawn(*strokes, size=(512, 512), width=3):
    paths = [np.int32(np.multiply(stroke, size[::-1])) for stroke in strokes]
    return cv2.polylines(np.full((*size, 3), 255, np.uint8), paths, False, BLACK, width, cv2.LINE_AA)


def area(outline, size=(512, 512)):
    return cv2.fillPoly(np.zeros(size, np.uint8), [np.int32(np.multiply(outline, size[::-1]))], 1) > 0


@pytest.mark.parametrize(("size", "width"), [((512, 512), 3), ((512, 512), 11), ((900, 600), 3), ((2000, 2600), 3)])
def test_a_dab_fills_an_open_trunk_down_to_its_foot_and_not_the_page(size, width):
    tree = drawn(ring(0.5, 0.28, 0.21), LEFT, RIGHT, size=size, width=width)
    palette = flats(tree, dabbed(np.zeros((*size, 4), np.uint8), ((0.5, 0.6), RED), ((0.5, 0.28), GREEN)))
    trunk, red = area(LEFT + RIGHT[::-1], size), (palette == RED).all(-1)
    assert red[erode(trunk, 0.015 * size[0])].mean() > 0.9
    assert not red[~dilate(trunk, 0.015 * size[0])].any() and at(palette, SKY) == PAPER


def test_land_and_sky_take_their_own_dabs():
    palette = flats(drawn(PEAK), dabbed(transparent(), ((0.5, 0.6), GREEN), ((0.8, 0.2), BLUE)))
    assert [at(palette, point) for point in (SKY, (0.02, 0.7), (0.02, 0.95), (0.98, 0.9))] == [BLUE, BLUE, GREEN, GREEN]


@pytest.mark.parametrize(
    "skyline",
    [PEAK, [(0.05, 0.9), (0.05, 0.8), (0.5, 0.06), (0.95, 0.85), (0.95, 0.95)], [(0, 0.3), (0.5, 0.33), (1, 0.3)]],
    ids=["peaks", "hooked ends", "most of the page"],
)
def test_land_gets_a_proposal_of_its_own(skyline):
    palette = flats(drawn(skyline))
    assert at(palette, (0.5, 0.6)) == at(palette, (0.5, 0.99)) != at(palette, SKY) and len(colours(palette)) == 2


def test_an_open_outline_gets_a_proposal():
    palette = flats(drawn(ring(0.5, 0.45, 0.3, 110, 430)))
    assert at(palette, (0.5, 0.7)) == at(palette, (0.5, 0.3)) != at(palette, (0.5, 0.8)) == at(palette, SKY)


def test_whiskers_are_neither_a_horizon_nor_shapes():
    whiskers = [
        [(0.5 + 0.1 * side, 0.55 + 0.02 * row), (0.5 + 0.43 * side, 0.55 + 0.09 * row)]
        for side in (-1, 1)
        for row in (-1, 0, 1)
    ]
    palette = flats(drawn(ring(0.5, 0.5, 0.22), *whiskers))
    assert len(colours(palette[~area(ring(0.5, 0.5, 0.235))][None])) == 1


def test_ground_that_a_figure_cuts_off_is_still_ground():
    palette = flats(drawn(ring(0.5, 0.5, 0.497)))
    assert len({at(palette, corner) for corner in product((0.03, 0.97), repeat=2)} - {at(palette, (0.5, 0.5))}) == 1


def test_an_erased_open_shape_takes_its_colour_along_but_a_redrawn_one_keeps_it():
    crown = ring(0.5, 0.28, 0.21)
    tree = image(drawn(crown, LEFT, RIGHT))
    palette = api.colour_flats(tree, hints=image(dabbed(transparent(), ((0.5, 0.6), RED), ((0.5, 0.28), GREEN))))[0]
    picture = api.render(tree, palette)
    erased, redrawn = (
        array(api.edit_layers(picture, tree, palette, new_sketch=image(new))[2])
        for new in (drawn(crown), drawn(crown, np.subtract(LEFT, (0.012, 0)), np.add(RIGHT, (0.012, 0))))
    )
    assert colours(erased[270:]) == {PAPER} and at(erased, (0.5, 0.28)) == GREEN and at(redrawn, (0.5, 0.7)) == RED


def test_a_dab_fills_an_open_shape_that_an_edit_adds():
    crown = image(drawn(ring(0.5, 0.28, 0.21)))
    palette = api.colour_flats(crown)[0]
    tree, dab = drawn(ring(0.5, 0.28, 0.21), LEFT, RIGHT), dabbed(transparent(), ((0.5, 0.6), RED))
    new = array(
        api.edit_layers(api.render(crown, palette), crown, palette, new_sketch=image(tree), new_palette=image(dab))[2]
    )
    assert at(new, (0.5, 0.8)) == RED and at(new, (0.3, 0.8)) == at(new, (0.5, 0.95)) == at(array(palette), SKY)


def given_silhouette(monkeypatch, page, silhouette, chance=None, logit=9):
    """The cells that a page gets if the network finds this figure."""
    small = cv2.resize(np.where(silhouette, logit, -9).astype(np.float32), (128, 128), interpolation=cv2.INTER_AREA)
    monkeypatch.setattr(silhouettes, "nearness", lambda *_: np.dstack([small] * 3))
    return open_shapes.closed_cells(read(page), 0.025, np.zeros_like(page[..., 0]) if chance is None else chance)


def is_ground(cells, point):
    found = flat(cells)
    return found.background[at(found.labels[..., None], point)[0]]


@pytest.mark.parametrize("slant", [0.02, 0.05, 0.09])
def test_a_closing_line_is_straight_and_has_no_teeth(monkeypatch, slant):
    arch = [(0.2, 0.7), (0.3, 0.3), (0.7, 0.3), (0.8, 0.7 + slant)]
    found = flat(given_silhouette(monkeypatch, drawn(arch), area(arch)))
    foot = found.background[found.labels][::-1, 125:390].argmin(0)
    assert np.abs(foot - np.linspace(foot[0], foot[-1], len(foot))).max() <= 1.5 and np.diff(foot).max() == 0


def test_a_doubtful_shape_is_not_worth_a_line(monkeypatch):
    tick = [(0.44, 0.5), (0.5, 0.4), (0.56, 0.5)]
    sure, doubtful = (given_silhouette(monkeypatch, drawn(tick), area(tick), logit=logit) for logit in (9, 1.3))
    assert not is_ground(sure, (0.5, 0.46)) and is_ground(doubtful, (0.5, 0.46))


def test_a_bay_of_a_closed_shape_is_ground_whatever_the_network_says(monkeypatch):
    bay = [(0.6, 0.88), (0.6, 0.4), (0.4, 0.4), (0.4, 0.88)]
    legs = [(0.23, 0.88), (0.23, 0.15), (0.76, 0.15), (0.76, 0.88)]
    assert is_ground(given_silhouette(monkeypatch, drawn(legs + bay + legs[:1]), area(legs)), (0.5, 0.6))
    assert not is_ground(given_silhouette(monkeypatch, drawn(bay), area(bay)), (0.5, 0.6))


def test_a_closed_silhouette_does_not_leak_through_a_hairline_gap(monkeypatch):
    arch = [(0.3, 0.8), (0.3, 0.2), (0.7, 0.2), (0.7, 0.8)]
    page = drawn(arch)
    page[251:253, :256] = 255
    assert not is_ground(given_silhouette(monkeypatch, page, area(arch)), (0.5, 0.6))


def test_paper_behind_a_guessed_line_is_a_shape_only_with_a_dab(monkeypatch):
    fork = [(0.7, 0.4), (0.3, 0.5), (0.7, 0.6)]
    chance = 255 - drawn(fork[::2], width=5)[..., 0]
    assert is_ground(given_silhouette(monkeypatch, drawn(fork), np.zeros((512, 512), bool), chance), (0.6, 0.5))
    monkeypatch.setattr("sketchbridge.drawing.gaps.continued", lambda *_: chance)
    palette = flats(drawn(fork), dabbed(transparent(), ((0.6, 0.5), RED)), undabbed="empty")
    assert (at(palette, (0.68, 0.5)), at(palette, (0.75, 0.5))) == (RED, PAPER)


def test_among_dabs_a_closing_line_makes_a_shape_only_for_a_dab_within_it(monkeypatch):
    roof, aerials = [(0.2, 0.6), (0.8, 0.6), (0.8, 0.9), (0.2, 0.9)], [(0.4, 0.2), (0.4, 0.6), (0.55, 0.6), (0.55, 0.2)]
    page, between = drawn(roof + roof[:1], aerials), (0.47, 0.4)
    assert not is_ground(given_silhouette(monkeypatch, page, area(roof) | area(aerials)), between)
    for dabs, expected in ([], PAPER), ([(SKY, BLUE)], BLUE), ([(SKY, BLUE), (between, GREEN)], GREEN):
        assert at(flats(page, dabbed(transparent(), ((0.5, 0.75), RED), *dabs)), between) == expected


def test_a_likely_line_keeps_the_grounds_colour_out_of_a_silhouette(monkeypatch):
    outline = ring(0.5, 0.5, 0.2, 5, 355)
    chance = (255 - drawn(outline[[0, -1]], width=7)[..., 0]) // 2
    given_silhouette(monkeypatch, drawn(outline), area(outline))
    monkeypatch.setattr("sketchbridge.drawing.gaps.continued", lambda *_: chance)
    palette = flats(drawn(outline), dabbed(transparent(), (SKY, BLUE)))
    assert (at(palette, (0.5, 0.5)), at(palette, (0.8, 0.5))) == (PAPER, BLUE)


def test_a_likely_line_does_not_give_a_bay_the_figures_colour(monkeypatch):
    mouth = [(0.52, 0.8), (0.62, 0.4), (0.38, 0.4), (0.48, 0.8)]
    body = [(0.2, 0.8), (0.2, 0.15), (0.8, 0.15), (0.8, 0.8)]
    page, chance = drawn(body + mouth + body[:1]), (255 - drawn(mouth[::3], width=7)[..., 0]) // 2
    given_silhouette(monkeypatch, page, area(body))
    monkeypatch.setattr("sketchbridge.drawing.gaps.continued", lambda *_: chance)
    palette = flats(page, dabbed(transparent(), ((0.5, 0.25), RED)))
    assert (at(palette, (0.5, 0.5)), at(palette, (0.3, 0.5))) == (PAPER, RED)


@pytest.mark.parametrize("seed", range(5))
def test_a_minimum_cut_is_the_best_of_all_choices(seed):
    random = np.random.default_rng(seed)
    gains, (first, second), costs = (
        random.integers(-9, 10, 8),
        random.integers(8, size=(2, 12)),
        random.integers(6, size=12),
    )

    def worth(chosen):
        return gains @ chosen - costs @ (chosen[first] != chosen[second])

    best = max(map(worth, np.array(list(product((False, True), repeat=8)))))
    assert worth(graph.minimum_cut(gains, first, second, costs)) == best


def test_the_recipe_makes_pages_that_the_network_knows_and_learns_from():
    disc = np.exp(2j * np.pi * np.linspace(0, 1, 40))
    objective = SilhouetteObjective([Part([disc], [disc])])
    batch = default_collate([objective.example(np.random.default_rng(seed)) for seed in range(48)])
    assert batch["depths"].unique().tolist() == list(silhouettes.DEPTHS)
    (untrained := objective(batch)["cross entropy"]).backward()
    assert torch.count_nonzero(objective.network.unet.leave.weight.grad)
    objective.network.load_state_dict(
        line_networks.load(silhouettes.SilhouetteNetwork, silhouettes.WEIGHTS).state_dict()
    )
    assert objective(batch)["cross entropy"] < untrained / 4
