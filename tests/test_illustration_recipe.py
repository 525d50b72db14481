"""The illustration look's training examples, on made-up shapes."""

import numpy as np
import torch
from torch.utils.data import default_collate

from sketchbridge.drawing.colour import to_lab
from sketchbridge.tools.illustration import cutouts, objectives, scenes, sources


def ball(rendered=False):
    y, x = np.indices((256, 256)) - 128
    regions = np.int32(np.hypot(x, y) < 80)
    picture = np.uint8(np.clip(140 + 0.5 * (x - y), 0, 255))[..., None].repeat(3, 2)
    return cutouts.cutout_of(regions, picture, cutouts.outlines(regions), cutouts.outlines(regions), rendered)


def test_both_kinds_of_shading_come_from_where_the_light_is_said_to_be():
    for seed in range(8):
        for rendered in False, True:
            scene = scenes.compose([ball(rendered)], 128, 2, 1, np.random.default_rng(seed))
            inside = scene.regions == scene.regions.max()
            tone = (scene.render[..., 0] if rendered else scene.tone)[inside].astype(float)
            slope = np.linalg.lstsq(np.c_[np.argwhere(inside)[:, ::-1], np.ones(len(tone))], tone)[0][:2]
            assert slope @ scene.light / np.linalg.norm(slope) > 0.8


def test_a_subject_is_held_out_in_all_its_variants():
    codes = [f"{point:x}" for point in range(0x1F400, 0x1F600)]
    assert 0.05 < np.mean(list(map(sources.is_held_out, codes))) < 0.15
    assert all(sources.is_held_out(f"{code.upper()}-1F3FD") == sources.is_held_out(code) for code in codes)


def test_each_objective_gives_examples_that_its_network_learns_from():
    shapes = [ball(True), *(one for seed in range(3) for one in sources.random_cutouts(seed))]
    for kind in objectives.ProposalObjective, objectives.ShadingObjective:
        objective = kind(shapes)
        batch = default_collate([objective.example(np.random.default_rng(seed)) for seed in range(2)])
        objective(batch)["squared error"].backward()
        assert torch.count_nonzero(objective.network.unet.leave.weight.grad)
        if kind is objectives.ProposalObjective:
            assert to_lab(batch["flats"].flatten(0, 1).numpy())[~batch["painted"].flatten(0, 1)[..., 0], 0].min() > 35
