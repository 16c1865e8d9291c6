"""The network and its loss."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional


class Layer(nn.Module):
    """A convolution, batch norm and ReLU. Its weights are held as a matrix, which is what the Muon optimiser takes."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.matrix = nn.Parameter(torch.randn(outputs, size * size * inputs) / (size * inputs**0.5))
        self.norm = nn.BatchNorm2d(outputs, momentum=0.02)
        self.shape, self.stride = (outputs, size, size, inputs), stride

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        weights = self.matrix.view(self.shape).permute(0, 3, 1, 2)
        return self.norm(functional.conv2d(x, weights, None, self.stride, (self.shape[1] - self.stride) // 2)).relu_()


class UNet(nn.Module):
    """A U-Net (Ronneberger et al. 2015) that starts at half size, which makes it several times quicker on a CPU.

    It gives 12 channels at half size: the centre lines of the four pixels in each, then the coarse targets.
    Averaging on the way down makes the answer depend little on where the grid falls.
    """

    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        top, bottom = widths[0], widths[-1]
        self.first = nn.Sequential(Layer(inputs, top, 6 if inputs == 1 else 4, 2), Layer(top, top))
        self.down = nn.ModuleList(
            nn.Sequential(nn.AvgPool2d(2), Layer(wide, deep), Layer(deep, deep)) for wide, deep in pairwise(widths)
        )
        self.bottom = Layer(bottom, bottom)
        self.narrow = nn.ModuleList(nn.Conv2d(deep, wide, 1) for wide, deep in pairwise(widths))
        self.up = nn.ModuleList(Layer(wide, wide) for wide in widths[:-1])
        self.last = nn.Sequential(Layer(top, top), nn.Conv2d(top, 12, 1))
        self.last[1].bias.data = torch.tensor([-3.0] * 5 + [-5, -6, 0.7, 0, 0, 0, 2])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        levels = [self.first(x)]
        for down in self.down:
            levels.append(down(levels[-1]))
        x = levels.pop()
        x = x + self.bottom(x)
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            x = up(levels.pop() + functional.interpolate(narrow(x), scale_factor=2.0))
        return self.last(x)


def losses(given: torch.Tensor, line: torch.Tensor, coarse: torch.Tensor, soma_weight: float) -> torch.Tensor:
    """The weighted losses of the centre lines, neurites, somata, centres, radii, directions and reaches.

    Cross-entropy keeps the maps honest as probabilities, which linking and the quality score rely on.
    """
    entropy = functional.binary_cross_entropy_with_logits
    known, coarse = ~coarse.isnan(), coarse.nan_to_num()
    maps = (entropy(given[:, 4:7], coarse[:, :3], reduction="none") * known[:, :3]).mean(dim=(0, 2, 3))
    radius, reach, soma_radius = (
        (functional.smooth_l1_loss(given[:, 4 + at], coarse[:, at], reduction="none", beta=0.2) * known[:, at]).mean()
        for at in (3, 6, 7)
    )
    # Along a neurite, the direction gives the log odds that this way leads away from the soma.
    has_direction = coarse[:, 4:6].abs().sum(dim=1) > 0
    direction = (functional.softplus(-(given[:, 8:10] * coarse[:, 4:6]).sum(dim=1)) * has_direction).mean()
    lines = entropy(given[:, :4], functional.pixel_unshuffle(line, 2))
    somata = soma_weight * torch.stack([0.1 * maps[1], maps[2], 0.05 * soma_radius])
    return torch.stack([lines, 0.3 * maps[0], *somata, 0.1 * radius, 0.2 * direction, 0.1 * reach])
