"""All that differs between the three stages."""

from dataclasses import dataclass

from ..samplers.levels import Levels, Sampling


@dataclass(frozen=True)
class Architecture:
    """All that a weights file must say for its network to be rebuilt and sampled."""

    stage: str
    side: int
    widths: tuple[int, ...]
    attention: bool
    schedule: str
    sigma_min: float
    sigma_max: float
    spread: float
    """The standard deviation of x0 - y, which sets the preconditioning."""
    subjects: tuple[str, ...] = ()
    look: str = "photo"
    """Or "illustration", whose networks see the drawing's form, and leave the ink to its own layer."""
    positions: bool = False
    """Whether such a network also sees where each pixel lies in its region and its figure."""


@dataclass(frozen=True)
class Stage:
    channels: int
    takes_ink: bool
    takes_palette: bool
    """Such a stage draws the finished picture. The others give only lines or flats, so they work small."""
    small: Levels
    stock: Levels
    diss: Levels
    illustration: Levels | None
    """How each kind of backbone samples this stage. Stock levels are SD-v1.5's, and are carried to other models."""
    architecture: Architecture
    """What the trainer builds. The rest is how it trains that."""
    batch: int
    time_share: float
    modal_sigma: float
    """The noise level at which the stage settles most of its picture, and so is trained most."""


PICTURE_SPREAD = 0.55
# Above every model's range, so that a run starts from the highest level that its model knows.
_TOP = 1e4

STAGES = {
    "sketch": Stage(
        channels=1,
        takes_ink=False,
        takes_palette=False,
        small=Levels(Sampling(16, eta=1.0, second_order=True), first=(3.0, _TOP), last=0.15, focus=3.0),
        stock=Levels(Sampling(8, second_order=True), first=(0.42, 14.6), last=0.3),
        diss=Levels(Sampling(10, second_order=True), first=(0.5, _TOP), last=0.3),
        illustration=None,
        architecture=Architecture("sketch", 64, (48, 96, 160), True, "linear", 0.05, 40.0, 0.7),
        batch=32,
        time_share=0.3,
        modal_sigma=1.5,
    ),
    "palette": Stage(
        channels=3,
        takes_ink=True,
        takes_palette=False,
        small=Levels(Sampling(5, second_order=True), first=(3.0, _TOP), last=0.6),
        # From any lower level, the grey of the unpainted regions lasts into the draft.
        stock=Levels(Sampling(6, second_order=True), first=(0.42, 14.6), last=0.5),
        diss=Levels(Sampling(10, second_order=True), first=(0.5, _TOP), last=0.3),
        illustration=Levels(Sampling(8, second_order=True), first=(_TOP, _TOP), last=1.0),
        architecture=Architecture("palette", 64, (32, 64, 128, 160), True, "bridge", 0.1, 120.0, PICTURE_SPREAD),
        batch=32,
        time_share=0.2,
        modal_sigma=8.0,
    ),
    "image": Stage(
        channels=3,
        takes_ink=True,
        takes_palette=True,
        small=Levels(Sampling(4, eta=1.0, spacing="geometric"), first=(3.0, _TOP), last=1.0),
        # The default realism then starts at sigma 3.5, where img2img starts at a denoise of about 0.7.
        stock=Levels(Sampling(8, second_order=True), first=(0.42, 14.6), last=0.15),
        diss=Levels(Sampling(20, second_order=True), first=(0.5, _TOP), last=0.03),
        illustration=Levels(Sampling(1), first=(_TOP, _TOP), last=12.0),
        architecture=Architecture("image", 256, (48, 96, 160, 192), False, "bridge", 0.1, 20.0, 0.25),
        batch=6,
        time_share=0.5,
        modal_sigma=2.0,
    ),
}
