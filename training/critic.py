"""The losses that give the image stage its texture. Squared error alone gives a blur."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

ADVERSARIAL_WEIGHT = 0.25
FEATURE_WEIGHT = 2.0


def is_used(tensor: str) -> bool:
    """Whether a ResNet's tensor of this name is needed."""
    return not tensor.startswith(("layer4", "fc")) and not tensor.endswith("num_batches_tracked")


class Features(nn.Module):
    """The first three levels of a frozen ImageNet ResNet-18."""

    WIDTHS = (64, 128, 256)

    def __init__(self, path: Path) -> None:
        from torchvision.models import resnet18

        super().__init__()
        net = resnet18().eval()
        if missing := [
            name for name in net.load_state_dict(load_file(path), strict=False).missing_keys if is_used(name)
        ]:
            raise ValueError(f"{path.name} is not a ResNet-18: it lacks {missing[0]}.")
        self.levels = nn.ModuleList(
            [nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool, net.layer1), net.layer2, net.layer3]
        ).requires_grad_(False)

    def forward(self, x: Tensor) -> list[Tensor]:
        x = x * 2.2 + 0.2  # From [-1, 1] to ImageNet's mean and spread.
        return [x := level(x) for level in self.levels]


def _judge(inputs: int, widths: tuple[int, ...], strides: tuple[int, ...]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width, stride in zip(widths, strides, strict=True):
        layers += [spectral_norm(nn.Conv2d(inputs, width, 2 + stride, stride, 1)), nn.LeakyReLU(0.2)]
        inputs = width
    return nn.Sequential(*layers, nn.Conv2d(inputs, 1, 1))


class Critic(nn.Module):
    """Patch discriminators on the pixels and, when given a ResNet, on its features (Sauer et al. 2021)."""

    def __init__(self, features: Path | None) -> None:
        super().__init__()
        self.features = Features(features) if features else None
        self.judges = nn.ModuleList([_judge(3, (24, 48, 96), (2, 2, 2))])
        if features:
            strides = ((2, 2), (2, 1), (1, 1))
            self.judges.extend(_judge(w, (64, 96), s) for w, s in zip(Features.WIDTHS, strides, strict=True))

    def _views(self, x: Tensor) -> list[Tensor]:
        x = x.contiguous(memory_format=torch.channels_last)
        return [2 * x, *(self.features(x) if self.features else [])]

    def forward(self, drawn: Tensor, real: Tensor) -> dict[str, Tensor]:
        """Each loss reaches only its own side's weights, so one backward pass serves both."""
        fakes, reals = self._views(drawn), self._views(real)
        self.judges.requires_grad_(False)
        fooling = [F.softplus(-judge(fake).float()).mean() for judge, fake in zip(self.judges, fakes, strict=True)]
        self.judges.requires_grad_(True)
        judging = []
        for judge, fake, true in zip(self.judges, fakes, reals, strict=True):
            on_fake, on_true = judge(torch.cat([fake.detach(), true])).float().chunk(2)
            judging.append((F.softplus(on_fake) + F.softplus(-on_true)).mean())
        losses = {
            "adversarial": ADVERSARIAL_WEIGHT * torch.stack(fooling).mean(),
            "critic": torch.stack(judging).mean(),
        }
        if self.features:
            apart = [1 - F.cosine_similarity(f, r).float().mean() for f, r in zip(fakes[1:], reals[1:], strict=True)]
            losses["features"] = FEATURE_WEIGHT * torch.stack(apart).mean()
        return losses
