"""The colours of training scenes. Tables of colours are uint8 RGB, indexed by region, with the ground first."""

import cv2
import numpy as np
import torch
from kornia.color import rgb_to_lab
from torch import Tensor

from ...drawing.colour import to_lab


def _from_polar(lightness: np.ndarray, chroma: np.ndarray, hue: np.ndarray) -> np.ndarray:
    lab = np.c_[lightness, chroma * np.cos(hue), chroma * np.sin(hue)].astype(np.float32)
    return (255 * cv2.cvtColor(lab[None], cv2.COLOR_Lab2RGB)[0].clip(0, 1) + 0.5).astype(np.uint8)


def harmonised(colours: np.ndarray, areas: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """What a proposal should be like: light enough to show the ink, in a few related hues, on a calm ground."""
    lightness, a, b = to_lab(colours[None])[0].T
    chroma, hue, weights = np.hypot(a, b), np.arctan2(b, a), areas[1:] + 1e-3
    if random.random() < 0.3:
        hue = hue + random.uniform(0, 2 * np.pi)
    # Large greys take a colour, as a drawing left grey looks unfinished. Small whites, such as eyes, stay.
    grey = (chroma < 15) & ((lightness < 93) | (areas > 0.02 * areas.sum()))
    hue = np.where(grey, random.uniform(0, 2 * np.pi) + lightness / 60, hue)
    chroma = np.where(grey, random.uniform(20, 44) * np.minimum(1.25 - lightness / 125, 1) ** 0.5, chroma)
    main = np.angle(np.average((chroma * np.exp(1j * hue))[1:], weights=weights))
    toward = np.angle(np.exp(1j * (main + np.array([0, 0.7, -0.7, np.pi]) - hue[:, None])))
    hue = hue + 0.4 * toward[np.arange(len(hue)), np.abs(toward).argmin(1)]
    lightness = np.minimum(40 + 0.54 * lightness + 5 * (lightness > 93), np.where(grey, 87, 99))
    chroma = 64 * np.tanh(chroma * random.uniform(1, 1.35) / 64)
    # Between green and blue, a screen's gamut is narrow and its edge looks like neon.
    chroma *= 1 - 0.4 * np.exp(3 * (np.cos(hue - 3.3) - 1))
    lightness[0], chroma[0], hue[0] = random.uniform(93, 96.5), random.uniform(5, 11), main + random.normal(np.pi, 0.7)
    return _from_polar(lightness, chroma, hue)


def any_colours(colours: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Colours as people pick them, pure primaries, white and black included. Flats of one colour stay alike."""
    shades, which = np.unique(colours // 24, axis=0, return_inverse=True)
    picked = random.integers(0, 256, shades.shape)
    pure = random.random(len(picked)) < 0.25
    picked[pure] = random.choice([0, 128, 255], (pure.sum(), 3), p=(0.4, 0.15, 0.45))
    grey = random.random(len(picked)) < 0.12
    picked[grey] = random.choice([10, 100, 200, 255, 255], (grey.sum(), 1))
    return picked[which.ravel()].astype(np.uint8)


def any_ground(random: np.random.Generator) -> np.ndarray:
    return random.integers(random.choice([255, 255, 200, 200, 0]), 256, 3).astype(np.uint8)


def lightness_of(picture: Tensor) -> Tensor:
    return rgb_to_lab(picture)[:, :1]


def shaded(flats: Tensor, tone: Tensor) -> Tensor:
    """Flats from 0 to 1 under `tone`, in units of L*. Shadows grow richer and cooler, and highlights warmer."""
    lightness = lightness_of(flats)
    shadow = (-tone / (18 + 0.85 * lightness).clamp(min=45)).clamp(0, 0.8)
    highlight = (tone / (118 - lightness).clamp(min=42)).clamp(0, 0.9)
    cool, warm = flats.new_tensor([[0.88, 1.0, 0.74], [1.0, 0.99, 0.92]]).view(2, 3, 1, 1)
    dark = flats * (1 - shadow * (cool + 0.9 * (flats.amax(1, keepdim=True) - flats))).clamp(min=0)
    return torch.lerp(dark, torch.maximum(warm, dark), highlight)
