"""A tiny network that says which colour each cell of a latent decodes to."""

from torch import Tensor, nn
from torch.nn import functional as F

_WIDTH, _KERNELS = 32, (3, 1, 1)


class _Block(nn.Module):
    """A VAE's decoder normalises over the whole picture, so each cell's colour depends on all the others."""

    def __init__(self, kernel: int) -> None:
        super().__init__()
        self.local = nn.Conv2d(_WIDTH, _WIDTH, kernel, padding=kernel // 2)
        self.whole = nn.Linear(_WIDTH, 2 * _WIDTH)
        for parameter in self.whole.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        features = F.silu(x)
        scale, shift = self.whole(features.mean((2, 3)))[..., None, None].chunk(2, 1)
        return (x + shift).addcmul_(self.local(features), 1 + scale)


class ColourReader(nn.Sequential):
    def __init__(self, channels: int) -> None:
        enter, leave = nn.Conv2d(channels, _WIDTH, 3, padding=1, padding_mode="replicate"), nn.Conv2d(_WIDTH, 3, 1)
        super().__init__(enter, *map(_Block, _KERNELS), nn.SiLU(), leave)
