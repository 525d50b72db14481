"""Which colour goes where: gaps, narrow shapes, hatching, regions with no dab, and drawings kept between runs."""

import cv2
import numpy as np
import pytest
import torch
from drawings import (
    BLUE,
    CIRCLE,
    GREEN,
    OUTSIDE,
    RED,
    SQUARE,
    TRIANGLE,
    at,
    colours,
    dabbed,
    flat_shapes,
    flats,
    shapes,
    transparent,
)

from sketchbridge import api
from sketchbridge.drawing import gaps, graph, labelmap, line_networks, proposal, reading, regions
from sketchbridge.drawing.colour import to_lab
from sketchbridge.formats import recent
from sketchbridge.training import gaps as gap_training

PAPER, BLACK = (255, 255, 255), (0, 0, 0)


def page(side=512):
    return np.full((side, side, 3), 255, np.uint8)


def share(palette, where, colour):
    return (palette[where] == colour).all(-1).mean()


def test_colours_meet_where_a_dashed_curve_would_run():
    """The band is narrower than the gaps in its sides, so closing necks alone would chop it up."""
    lines = page()
    for radius in 150, 172:
        for start in range(0, 360, 30):
            cv2.ellipse(lines, (256, 256), (radius, radius), 0, start, start + 21, BLACK, 2, cv2.LINE_AA)
    palette = flats(
        lines, dabbed(transparent(), ((0.5, 0.5), BLUE), ((0.81, 0.555), RED), (OUTSIDE, GREEN), radius=0.01)
    )
    radius = np.hypot(*(np.indices((512, 512)) - 256))
    assert share(palette, np.abs(radius - 161) < 8, RED) > 0.98
    assert share(palette, radius < 147, BLUE) > 0.999 and share(palette, radius > 175, GREEN) > 0.999


@pytest.mark.parametrize("gap", [0.02, 0.12])
def test_a_lone_dab_never_floods_the_page(gap):
    palette = flats(shapes(gap=gap), dabbed(transparent(), (CIRCLE, RED)))
    assert share(palette, (flat_shapes() == RED).all(-1), RED) > 0.97
    assert share(palette, (flat_shapes() == flat_shapes()[0, 0]).all(-1), PAPER) > 0.995


@pytest.mark.parametrize(("undabbed", "gap"), [("empty", 0.02), ("auto", 0), ("auto", 0.02)])
def test_a_dab_on_the_background_fills_all_of_it_and_no_shape(undabbed, gap):
    palette = flats(shapes(gap=gap), dabbed(transparent(), (OUTSIDE, BLUE)), undabbed=undabbed)
    assert (palette == flat_shapes(colours=(PAPER, PAPER, PAPER, BLUE))).all(-1).mean() > 0.99


@pytest.mark.parametrize("undabbed", ["own colours", "proposals", "empty"])
def test_a_closed_space_is_filled_whole_however_narrow_or_small(undabbed):
    lines, hints = page(1500), transparent(1500)
    hourglass = np.int32(
        [(600, 100), (900, 100), (754, 500), (754, 900), (900, 1400), (600, 1400), (746, 900), (746, 500)]
    )
    cv2.polylines(lines, [hourglass], True, BLACK, 2)
    cv2.rectangle(lines, (200, 700), (212, 706), BLACK, 1)
    hints[150:170, 740:760], hints[702:705, 205:208] = (*RED, 255), (*BLUE, 255)
    palette, spaces = flats(lines, hints, undabbed=undabbed), labelmap.components(lines[..., 0] > 127)
    assert share(palette, spaces == spaces[160, 750], RED) == share(palette, spaces == spaces[703, 206], BLUE) == 1
    assert (palette == BLUE).all(-1).sum() < 120


def test_a_dab_in_an_opened_nook_keeps_to_it():
    lines = shapes()
    cv2.polylines(lines, [np.int32([(360, 100), (310, 100), (310, 112), (360, 112)])], False, BLACK, 2)
    palette = flats(lines, dabbed(dabbed(transparent(), ((0.8, 0.4), BLUE)), ((0.69, 0.208), RED), radius=0.006))
    assert at(palette, (0.62, 0.208)) == RED and share(palette, (flat_shapes() == BLUE).all(-1), BLUE) > 0.95


@pytest.mark.parametrize("undabbed", ["own colours", "proposals", "empty"])
def test_colour_runs_under_hatching(undabbed):
    rows, columns = np.indices((512, 512))
    square, lines = (flat_shapes() == BLUE).all(-1), shapes()
    lines[square & (columns > 370) & (((rows + columns) % 8 == 0) | ((rows - columns) % 8 == 0))] = 0
    palette = flats(lines, dabbed(transparent(), ((0.63, 0.3), BLUE), (OUTSIDE, GREEN)), undabbed=undabbed)
    assert share(palette, square, BLUE) > 0.98


def test_background_flows_round_a_figure_at_the_edge_but_not_round_a_horizon():
    diamond, horizon, sky = page(), page(), dabbed(transparent(), ((0.1, 0.1), BLUE))
    cv2.polylines(diamond, [np.int32([(256, 6), (505, 256), (256, 505), (6, 256)])], True, BLACK, 3)
    cv2.line(horizon, (6, 300), (505, 300), BLACK, 3)
    assert [at(flats(lines, sky), (0.9, 0.9)) for lines in (diamond, horizon)] == [BLUE, PAPER]


def divided_square():
    lines = shapes()
    cv2.line(lines, (400, 77), (400, 230), BLACK, 3)
    return lines, dabbed(transparent(), ((0.65, 0.3), BLUE), (CIRCLE, RED)), (0.83, 0.3)


def test_undabbed_regions_follow_the_option():
    lines, hints, undabbed = divided_square()
    own, empty = flats(lines, hints), flats(lines, hints, undabbed="empty")
    assert (at(own, undabbed), at(own, OUTSIDE), at(empty, undabbed)) == (BLUE, PAPER, PAPER)
    assert colours(own) == colours(empty) == {RED, BLUE, PAPER}
    with pytest.raises(ValueError, match="undabbed is one of"):
        flats(lines, hints, undabbed="mine")


@pytest.mark.parametrize(
    "asking", [{"undabbed": "proposals"}, {"studies": 2}, {"swatches": "#0f0"}, {"backbone": api.SmallNetworks()}]
)
def test_a_graph_can_ask_for_proposals(asking):
    lines, hints, undabbed = divided_square()
    palette = flats(lines, hints, **asking)
    assert at(palette, CIRCLE) == RED and at(palette, undabbed) not in (BLUE, PAPER) and len(colours(palette)) <= 5


def test_a_proposed_background_is_one_calm_colour():
    lines = shapes()
    cv2.line(lines, (256, 0), (256, 281), BLACK, 3)
    cv2.line(lines, (256, 451), (256, 511), BLACK, 3)
    for seed in range(3):
        palette = flats(lines, seed=seed)
        (ground,) = colours(palette[:, [0, -1]])
        lightness, *hue = to_lab(np.uint8([[ground]]))[0, 0]
        assert lightness > 70 and np.hypot(*hue) < 22


@pytest.mark.parametrize("ink", [BLACK, (190, 190, 190)])
def test_no_proposal_hides_the_ink(ink):
    proposed = np.uint8([np.add(ink, 8), RED])
    shown = proposal.legible(proposed, np.uint8(ink))
    assert abs(np.diff(to_lab(np.uint8([[ink, shown[0]]]))[0, :, 0])) > 25 and tuple(shown[1]) == RED


def test_empty_flats_are_a_colourists_start():
    lines = divided_square()[0]
    lines[140:150, 140:150][::3], lines[140:150, 140:150][:, ::3] = 0, 0
    palette = flats(lines, undabbed="empty")
    areas = labelmap.connected(palette.astype(np.int32) @ np.int32([65536, 256, 1]))
    assert areas.max() == 5 and at(palette, OUTSIDE) == PAPER
    assert (
        np.linalg.norm(np.diff(to_lab(np.uint8([[at(palette, (0.65, 0.3)), at(palette, (0.83, 0.3))]]))[0], axis=0))
        > 20
    )


def test_flats_meet_under_the_ink():
    lines = shapes(width=9)
    palette = flats(lines, dabbed(transparent(), (CIRCLE, RED), (SQUARE, BLUE), (TRIANGLE, GREEN)))
    assert (lines[labelmap.borders(palette[..., 0].astype(np.int32))] == 0).all()


def test_a_gap_of_zero_closes_nothing():
    lines = shapes(gap=0.02)
    assert [len(colours(flats(lines, undabbed="empty", gap=gap))) for gap in (0, 0.025)] == [1, 2]


def test_a_group_joins_its_strongest_ties_in_sum():
    # Nodes 2 and 3 are each tied more weakly to 0 than 3 is to 1, but together more strongly. Node 4 is alone.
    first, second, ties = [2, 2, 3, 3], [3, 0, 0, 1], [9.0, 2, 2, 3]
    assert graph.propagate(np.array([1, 2, 0, 0, 0]), *map(np.array, (first, second, ties))).tolist() == [1, 2, 1, 1, 0]


def test_one_more_dab_does_not_analyse_the_drawing_again(monkeypatch):
    calls = []

    def counted(work):
        return lambda *given: calls.append(work) or work(*given)

    monkeypatch.setattr(reading, "read", counted(reading.read))
    monkeypatch.setattr(regions, "closed_cells", counted(regions.closed_cells))
    recent.forget_drawings()
    lines, hints, undabbed = divided_square()
    flats(lines, hints)
    assert at(flats(lines.copy(), dabbed(hints, (undabbed, GREEN))), undabbed) == GREEN and len(calls) == 2
    lines[5, 5] = 0
    flats(lines, hints)
    assert len(calls) == 4


def test_kept_drawings_are_bounded(monkeypatch):
    monkeypatch.setattr(recent, "MAX_PIXELS", 2 * 100 * 100)
    pages = [shapes(100, width) for width in (1, 2, 3)]
    first = [recent.read_once(one, None, "auto") for one in pages]
    assert [recent.read_once(pages[index], None, "auto") is first[index] for index in (2, 1, 0)] == [True, True, False]
    assert recent.read_once(shapes(200), None, "auto") is not recent.read_once(shapes(200), None, "auto")


def test_the_gap_network_trains_to_a_file_that_loads(tmp_path):
    gap_training.train(tmp_path / "gaps.safetensors", 40)
    network = line_networks.load(gaps.GapNetwork, tmp_path / "gaps.safetensors")
    ink = 1 - torch.from_numpy(shapes(128, 2)[None, None, ..., 0]) / 255
    logits = network(ink)
    assert logits[ink > 0.5].mean() > logits[ink == 0].mean() + 1
