"""The measures, and that the benchmark command runs. Nothing here is judged by its time."""

import numpy as np
import pytest
import torch
from drawings import delta_e, flat_shapes, shapes

from sketchbridge.benchmark import measures
from sketchbridge.cli import main


def test_colour_error_ignores_texture():
    palette = np.full((64, 64, 3), (100, 150, 50), np.uint8)
    textured = palette + np.uint8(np.indices((64, 64, 1)).sum(0) % 2 * 40) - np.uint8(20)
    assert measures.colour_error(textured, palette) == 0
    assert measures.colour_error(palette + np.uint8(30), palette) == pytest.approx(
        delta_e((100, 150, 50), (130, 180, 80))
    )


def test_line_agreement_tells_the_right_sketch():
    assert measures.line_agreement(flat_shapes(), shapes()) > 0.9
    assert measures.line_agreement(flat_shapes(), shapes()[::-1]) < 0.4


def test_kid_is_zero_only_between_like_sets():
    first, second = torch.randn(2, 500, 16, generator=torch.Generator().manual_seed(0))
    assert abs(measures.kid(first, second)) < 0.02 and measures.kid(first, second + 0.5) > 0.5


def test_the_command_writes_tables_sheets_and_plots(photos, tmp_path, monkeypatch):
    # Thumbnails take the place of DINOv2's features, which would need a download.
    monkeypatch.setattr(
        measures,
        "Features",
        lambda device: (
            lambda pictures: (
                torch.tensor(np.float32([one[:: len(one) // 4, :: len(one) // 4].ravel() for one in pictures])) / 255
            )
        ),
    )
    main(["benchmark", str(photos), "--out", str(tmp_path / "out"), "--parts", "image", "--count", "2"])
    run = tmp_path / "out" / "run_1"
    tables = (run / "tables.md").read_text()
    assert "| The palette unchanged |" in tables and "nan" not in tables
    assert {"image_stage.jpg", "image_stage_plot.png"} < {file.name for file in run.iterdir()}
