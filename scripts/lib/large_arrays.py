"""Arrays for scripts/compare-predictors --large.

The synthetic ones have 130 to 250 MB, and each has a trait that makes a small sample hard to take.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import fft

# Large grids of PROJ-data: heights of the geoid and of the sea, from different regions.
GRIDS = [
    "us_nga_egm08_25",
    "dk_sdfi_glmsl_2023",
    "us_noaa_g2018u0",
    "au_ga_AUSGeoid09_V1.01",
    "us_noaa_geoid06_ak",
]


def noise(shape: tuple[int, ...], slope: float, seed: int, cut: float = 0.3) -> Any:
    """Of variance 1. Its amplitudes fall as k^-slope, and fade above the frequency `cut`."""
    axes = [*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1])]
    grid = np.meshgrid(*axes, indexing="ij", sparse=True)
    k = np.sqrt(sum(axis.astype("f4") ** 2 for axis in grid))
    phases = np.random.default_rng(seed).standard_normal((*k.shape, 2), "f4").view("c8")[..., 0]
    field = fft.irfftn(phases * (k + 0.004) ** -slope * np.exp(-((k / cut) ** 2)), shape)
    return field / field.std()


def ramp(length: int) -> Any:
    return np.linspace(0, 1, length, dtype="f4")[:, None, None]


def turbulence(seed: int) -> Any:
    """The same everywhere."""
    return noise((320, 320, 320), 11 / 6, seed)


def haloes(seed: int) -> Any:
    """A few peaks set the range."""
    return np.exp(1.5 * noise((320, 320, 320), 1.5, seed, 0.15))


def blast(seed: int) -> Any:
    """Waves behind a front, and zeros before it."""
    z, y, x = (axis.astype("f4") for axis in np.ogrid[-90:210, -170:230, -200:200])
    radius = np.sqrt(z * z + y * y + x * x) + 3 * noise((300, 400, 400), 2, seed, 0.05)
    return np.where(radius < 150, np.sin(radius / 3) * np.exp((radius - 150) / 40), 0)


def instability(seed: int) -> Any:
    """Doubles over time, which grow a thousandfold."""
    layer = np.tanh(np.linspace(-8, 8, 256))[:, None]
    return layer + noise((400, 256, 256), 2, seed, 0.2) * 1e3 ** (ramp(400) - 1)


def ocean(seed: int) -> Any:
    """Calmer with depth, where ever more is land."""
    warmth = 28 * np.exp(-4 * ramp(60)) * (1 + noise((60, 720, 1440), 2, seed) / 8)
    return np.where(noise((720, 1440), 1.7, seed) > 0.6 - 1.6 * ramp(60) ** 2, 1e20, warmth)


def particles(seed: int) -> Any:
    """Positions, as doubles, that have moved a little off a lattice."""
    lattice = np.indices((200, 200, 200), "f4").reshape(3, -1).T
    return lattice + np.random.default_rng(seed).normal(0, 0.1, lattice.shape)


def bursts(seed: int) -> Any:
    """One long series, quiet but for some events."""
    loudness = np.exp(2 * noise((4000,), 1, seed, 0.1))
    return noise((40_000_000,), 0.5, seed, 0.1) * np.repeat(loudness, 10_000)


MAKERS: dict[Callable[[int], Any], str] = {
    turbulence: "f32",
    haloes: "f32",
    blast: "f32",
    instability: "f64",
    ocean: "f32",
    particles: "f64",
    bursts: "f32",
}


def write(folder: Path, name: str, values: Any, kind: str) -> Path:
    path = folder / f"{name}.{'x'.join(map(str, values.shape))}.{kind}"
    values.astype({"f32": "<f4", "f64": "<f8"}[kind], copy=False).tofile(path)
    return path


def write_synthetic(folder: Path, seed: int) -> Iterator[Path]:
    for make, kind in MAKERS.items():
        yield write(folder, make.__name__, make(seed), kind)


def write_grids(folder: Path, proj_data: Path) -> Iterator[Path]:
    for name in GRIDS:
        with Image.open(proj_data / f"{name}.tif") as image:
            yield write(folder, name.partition(".")[0], np.asarray(image), "f32")
