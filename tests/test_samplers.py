import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sketchbridge.drawing.matching import match_colours
from sketchbridge.samplers import bridge, guidance
from sketchbridge.samplers.bridge import SCHEDULES, Schedule
from sketchbridge.samplers.colour_pull import ColourPull, ColourSpace
from sketchbridge.samplers.levels import SPACINGS, Sampling
from sketchbridge.samplers.loop import sample
from sketchbridge.samplers.noise import Noise

# Computed independently, at 50 digits or by simulation: schedule, a_t, a_s, eta, coefficients, tolerance.
REFERENCE = [
    ("bridge", 0.999, 0.9786326530612245, 0.5, (3.992329696008, 0.017375017243, -3.009704713251, 0.009976051437), 1e-9),
    ("bridge", 0.7545918367346939, 0.24540816326530612, 0, (1, 0.509183673469, -0.509183673469, 0), 1e-9),
    ("bridge", 0.02136734693877551, 0.001, 1, (0.046800382044, 0.953199617956, 0, 0.001906399236), 1e-9),
    ("bridge", 1, 0.75, 1, (0, 0.25, 0.75, 0.375), 1e-9),
    ("linear", 0.999, 0.5101836734693878, 0.5, (0.618886942538, 0.489197439588, -0.108084382126, 0.255091293746), 1e-9),
    ("log", 0.999, 0.9786326530612245, 1, (0.046660806429, 0.021320686132, 0.932018507439, 1.989680817114), 1e-9),
    ("log", 0.2046734693877551, 0.10283673469387755, 0, (0.933091502765, 0.155050837668, -0.088142340433, 0), 1e-9),
    ("linear", 0.7, 0.4, 1, (0.28619, 0.51455, 0.20042, 0.68485), 5e-3),
    ("log", 0.7, 0.4, 1, (0.45769, 0.46167, 0.07788, 1.34112), 5e-3),
]


@pytest.mark.parametrize(("kind", "a_t", "a_s", "eta", "expected", "tolerance"), REFERENCE)
def test_step_coefficients(kind, a_t, a_s, eta, expected, tolerance):
    v_t, v_s = Schedule(kind).variance([a_t, a_s])
    assert bridge.step(a_t, v_t, a_s, v_s, eta) == pytest.approx(expected, abs=tolerance)


def gaussian_run(sampling):
    """x0 given y has mean 1 + 0.8 y and variance 0.36, so in all: mean 1, variance 1, covariance 0.8."""
    y = Noise(1, "y")(0, torch.empty(1, 40000))
    mean, noise = 1 + 0.8 * y, Noise(0, "test")
    sigmas = sampling.levels(2000, 0.002, (0.002, 2000))
    start = y + sigmas[0] * noise(0, y)
    x0 = sample(
        lambda u, sigma: mean + (u - mean) * 0.36 / (0.36 + sigma**2),
        start,
        sigmas,
        sampling,
        noise.predrawn(y, sigmas, sampling.eta),
    )
    return x0[0], y[0], mean[0]


@pytest.mark.parametrize("eta", [0, 1])
@pytest.mark.parametrize("kind", SCHEDULES)
def test_sampling_recovers_a_gaussian(kind, eta):
    x0, y, _ = gaussian_run(Sampling(500, eta, spacing="geometric", schedule=Schedule(kind)))
    assert [x0.mean(), x0.var(), np.cov(x0, y)[0, 1]] == pytest.approx([1, 1, 0.8], rel=0.05)


def test_second_order_is_closer_in_few_steps():
    def error(second_order):
        x0, _, mean = gaussian_run(Sampling(30, second_order=second_order, spacing="geometric"))
        return abs((x0 - mean).var() - 0.36)

    assert error(True) < error(False) / 2


@given(
    st.sampled_from(SCHEDULES),
    st.sampled_from(SPACINGS),
    st.integers(1, 200),
    st.floats(0.01, 16),
    st.floats(1e-3, 1e4),
)
def test_levels_fall_within_the_limits(kind, spacing, steps, scale, high):
    levels = Sampling(steps, spacing=spacing, schedule=Schedule(kind, scale)).levels(high, 1e-3, (0.03, 14.6))
    assert levels[-1] == 0 and (np.diff(levels) < 0).all()
    assert levels[0] <= 14.6 and levels[-2] >= 0.03


def test_noise_is_keyed():
    like = torch.empty(3, 50)
    noise = Noise(7, "image")(2, like)
    assert torch.equal(noise[2:], Noise(7, "image", 2)(2, like[:1]))
    for other in (
        Noise(8, "image")(2, like),
        Noise(7 + 2**32, "image")(2, like),
        Noise(7, "palette")(2, like),
        Noise(7, "image")(3, like),
    ):
        assert not torch.isclose(noise, other).any()


@pytest.mark.parametrize("cells", [1, 5, 16])
def test_low_pass_keeps_a_constant(cells):
    assert torch.allclose(
        guidance.low_pass([cells] * 2, torch.ones(16, 24))(torch.ones(1, 4, 16, 24)), torch.tensor(1.0)
    )


@pytest.mark.parametrize("offset", [0, 16])
def test_the_whole_realism_slider_acts(offset):
    cells = [guidance.kept_cells(64, realism, offset) for realism in np.linspace(0, 1, 11)]
    assert cells[0] == 64 and cells[-1] == 1 + offset and (np.diff(cells) < 0).all()


def test_pull_sets_region_means_and_leaves_texture():
    labels, x0 = (torch.arange(64).view(1, 1, 8, 8) // 32), torch.randn(1, 3, 8, 8)
    pulled = ColourPull(ColourSpace(), torch.ones_like(x0), labels, torch.ones(1, 1, 8, 8))(x0)
    assert torch.allclose(pulled[..., :4, :], 1 + x0[..., :4, :] - x0[..., :4, :].mean((2, 3), keepdim=True), atol=1e-4)


def test_a_thin_region_of_a_large_picture_is_matched_too():
    labels = np.ones((1024, 1024), np.int32)
    labels[:, 513:520] = 2
    picture = np.full((1024, 1024, 3), 100, np.uint8)
    matched = match_colours(picture, picture + np.uint8(80) * (labels == 2)[..., None], labels, 1.0)
    assert abs(matched[labels == 2].mean() - 180) < 3 and abs(matched[labels == 1].mean() - 100) < 0.5


def test_guidance_passes():
    assert guidance.around_joint(1, 1) == {(True, True): 1}
    assert guidance.around_null(1.5, 1) == {(False, False): -1.5, (True, False): 1.5, (False, True): 1}
