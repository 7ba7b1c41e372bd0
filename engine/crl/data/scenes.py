"""The Pendulum and Flow pictures (after Yang et al. 2021), as 4 × 96 × 96 bytes with their true sources."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.core.arrays import Array
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.core.progress import Progress, silent
from engine.crl.data.mechanisms import skewed_noise
from engine.crl.data.synthetic import Data, check_draw

SIDE = 96
MAX_IMAGES = 50_000
GRAVITY = 0.98

Colour = tuple[int, int, int]
BLACK, ORANGE, RED, BLUE = (0, 0, 0), (255, 165, 0), (178, 34, 34), (135, 206, 250)

SCENES = {
    "pendulum": Graph(
        edges=[(cause, shadow) for cause in ("angle", "light") for shadow in ("shadow_length", "shadow_position")],
        latents=["shadow_length", "shadow_position"],
    ),
    "flow": Graph(
        edges=[("ball_size", "water_height"), ("water_height", "water_flow"), ("hole", "water_flow")],
        latents=["water_height", "hole"],
    ),
}


def generate_images(scene: str, rows: int = 20_000, *, seed: int = 0, progress: Progress = silent) -> Data:
    """Draw `rows` pictures of "pendulum" or "flow". They take 37 kB each."""
    if scene not in SCENES:
        raise InputError(f"There is no scene '{scene}'. Choose among {quoted(SCENES)}.")
    check_draw(rows, seed, MAX_IMAGES)
    rng = np.random.default_rng([seed, 3])
    sources = pd.DataFrame(_pendulum_sources(rows, rng) if scene == "pendulum" else _flow_sources(rows, rng))
    images = np.empty((rows, 4, SIDE, SIDE), np.uint8)
    for row, values in enumerate(sources.to_dict("records")):
        if row % 200 == 0:
            progress(row / rows, "Drawing the pictures")
        images[row] = render(scene, **{str(name): value for name, value in values.items()})
    return Data(SCENES[scene], images, sources)


def render(scene: str, **sources: float) -> NDArray[np.uint8]:
    """One picture, as RGBA × height × width."""
    painter: Callable[..., _Canvas] = _pendulum if scene == "pendulum" else _flow
    return (painter(**sources).image + 0.5).astype(np.uint8)


def _pendulum_sources(rows: int, rng: np.random.Generator) -> dict[str, Array]:
    angle, light = rng.uniform(-0.2, 0.2, rows) * np.pi, rng.uniform(0.3, 0.735, rows) * np.pi
    near = 10 - 11 / np.tan(light)
    far = 10 + 9.5 * np.sin(angle) - (11 - 9.5 * np.cos(angle)) / np.tan(light)
    # Without noise the shadow would be a function of the observed sources, and there would be nothing to recover.
    return {
        "angle": angle,
        "light": light,
        "shadow_length": np.maximum(3, np.abs(near - far)) + 0.7 * skewed_noise(rows, rng),
        "shadow_position": (near + far) / 2 + 0.7 * skewed_noise(rows, rng),
    }


def _flow_sources(rows: int, rng: np.random.Generator) -> dict[str, Array]:
    radius, hole = rng.uniform(5 / 30, 34 / 30, rows), rng.uniform(2, 14 / 3, rows)
    height = radius**3 + rng.uniform(1, 3.9, rows)
    reach = np.sqrt(2 * GRAVITY * height * (hole - 0.5)) + 0.2 * rng.standard_normal(rows)
    return {"ball_size": radius, "water_height": height, "water_flow": reach, "hole": hole}


def _pendulum(angle: float, light: float, shadow_length: float, shadow_position: float) -> "_Canvas":
    canvas = _Canvas(bottom=-1, top=21)
    bob = complex(10 + 8 * np.sin(angle), 10.5 - 8 * np.cos(angle))
    canvas.disc(complex(10 + 10 / np.tan(light), 20.5), 3, ORANGE)
    canvas.line(np.array([10 + 10.5j, bob]), 0.3, BLACK)
    canvas.disc(bob, 1.5, RED)
    canvas.box(shadow_position - shadow_length / 2, -0.85, shadow_position + shadow_length / 2, -0.15, BLACK)
    return canvas


def _flow(ball_size: float, water_height: float, water_flow: float, hole: float) -> "_Canvas":
    canvas = _Canvas(bottom=0, top=20)
    canvas.box(3, 0.5, 8, 5 + water_height, BLUE)
    canvas.disc(complex(5.5, 0.5 + ball_size), ball_size, RED)
    for wall in (3, 8):
        canvas.box(wall - 0.15, 0.5, wall + 0.15, 13, BLACK)
    time = np.linspace(0, 1, 10)
    canvas.line(8 + water_flow * time + 1j * (hole - (hole - 0.5) * time**2), 0.4, BLUE)
    canvas.box(7.8, hole - 0.25, 8.2, hole + 0.25, BLUE)
    canvas.box(0, 0.2, 20, 0.5, BLACK)
    return canvas


class _Canvas:
    """Drawing in the scene's units: x from 0 to 20, and y upwards.

    A pixel takes a shape's colour by the share of it that the shape covers, so that a move of less than a pixel shows.
    """

    def __init__(self, bottom: float, top: float) -> None:
        self.image = np.full((4, SIDE, SIDE), 255, np.float32)
        self._top, self._wide, self._tall = top, 20 / SIDE, (top - bottom) / SIDE
        self._x, self._y = (np.arange(SIDE) + 0.5) * self._wide, top - (np.arange(SIDE)[:, None] + 0.5) * self._tall

    def box(self, left: float, bottom: float, right: float, top: float, colour: Colour) -> None:
        window, x, y = self._window(left, bottom, right, top, 0)
        across = (np.minimum(x - left, right - x) / self._wide + 0.5).clip(0, 1)
        down = (np.minimum(y - bottom, top - y) / self._tall + 0.5).clip(0, 1)
        self._paint(window, across * down, colour)

    def disc(self, centre: complex, radius: float, colour: Colour) -> None:
        window, x, y = self._window(centre.real, centre.imag, centre.real, centre.imag, radius)
        self._paint(window, ((radius - np.abs(x + 1j * y - centre)) / self._wide + 0.5).clip(0, 1), colour)

    def line(self, points: NDArray[np.complex128], width: float, colour: Colour) -> None:
        window, x, y = self._window(points.real.min(), points.imag.min(), points.real.max(), points.imag.max(), width)
        offsets, steps = x + 1j * y - points[:-1, None, None], np.diff(points)[:, None, None]
        distance = np.abs(offsets - steps * (offsets * (1 / steps)).real.clip(0, 1)).min(axis=0)
        self._paint(window, ((width / 2 - distance) / self._wide + 0.5).clip(0, 1), colour)

    def _window(
        self, left: float, bottom: float, right: float, top: float, margin: float
    ) -> tuple[NDArray[np.float32], Array, Array]:
        """The colours and the centres of the pixels around a rectangle."""
        columns = slice(max(0, int((left - margin) / self._wide) - 1), max(0, int((right + margin) / self._wide) + 2))
        first, last = (self._top - top - margin) / self._tall, (self._top - bottom + margin) / self._tall
        rows = slice(max(0, int(first) - 1), max(0, int(last) + 2))
        return self.image[:3, rows, columns], self._x[columns], self._y[rows]

    @staticmethod
    def _paint(window: NDArray[np.float32], cover: Array, colour: Colour) -> None:
        window += cover * (np.array(colour)[:, None, None] - window)
