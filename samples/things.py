"""The objects and scenery of the samples. Each draws itself about the origin of a view."""

import numpy as np
from canvas import Canvas, noise, ramp, rgb, shade


def balloon(c: Canvas, colours: str, zigzag: float = 0) -> None:
    for side in (-1, 1):
        c.fill(c.line(0.018, (0.17 * side, 1.3), (0.1 * side, 1.56)), "#3a2a2a")
    weave = 0.85 + 0.15 * np.sin(c.x * 90) * np.sin(c.y * 90) - 1.6 * c.x
    c.fill(c.box(-0.12, 1.54, 0.12, 1.73), shade(rgb("#94602f"), weave))
    c.fill(c.distance(0, 1.42, 0.035, 0.08) < 1, "#ffe08a")
    dome = np.sqrt(np.clip(1 - c.y**2, 1e-6, 1))
    radius = np.where(c.y < 0.55, dome, np.interp(c.y, (0.55, 1, 1.33), (0.835, 0.48, 0.18)))
    across = np.clip(c.x / radius, -1, 1)
    gore = np.arcsin(across) / np.pi * 9 + 20.3
    fold = np.abs(gore % 1 - 0.5) * 2
    height = c.y + 0.12 * np.sqrt(1 - across**2)
    panel = np.floor((height + 1) * 2.8 + zigzag * fold if zigzag else gore).astype(int)
    palette = np.array([rgb(colour) for colour in colours.split()])
    light = 0.6 + 0.5 * np.sqrt(1 - across**2) - 0.2 * across - 0.12 * c.y - 0.16 * fold**4
    envelope = (np.abs(c.x) < radius) & (c.y > -1) & (c.y < 1.33)
    c.fill(envelope, shade(palette[panel % len(palette)], light))
    c.wash(0.4 * c.glow(-0.4, -0.45, 0.35) * envelope, "white")


def boat(c: Canvas, hull: str, jib: str) -> None:
    ripples = noise(c.x * 3, c.y * 30, 4) > -0.15
    c.wash(0.55 * c.glow(0, 0.3, 0.75, 0.3) * ripples * (c.y > 0.1), "#0c2140")
    c.wash(0.45 * c.glow(-0.25, 0.75, 0.3, 0.45) * ripples, "#fff1dc")
    rise = np.clip((c.y + 1.8) / 1.62, 0, 1)
    rows = (c.y > -1.8) & (c.y < -0.18)
    seams = 1 - 0.08 * ((c.y * 3.4 + c.x * 0.5) % 1 < 0.07)
    main = shade(ramp(-c.x * 1.3, "#cfc6d2 #fff4e4 #fffdf5"), seams)
    c.fill(rows & (c.x < -0.02) & (c.x > -0.74 * rise**0.7), main)
    front = (c.x > 0.06 + 0.12 * np.sin(rise * np.pi)) & (c.x < 0.86 * rise**0.85 - 0.08)
    c.fill(rows & front, shade(rgb(jib), seams * (0.8 + 0.45 * c.x)))
    c.fill(c.line(0.035, (0, -1.95), (0, 0)) | c.line(0.03, (0, -0.16), (-0.8, -0.16)), "#47302a")
    c.fill(c.polygon((0, -1.95), (-0.26, -1.88), (0, -1.82)), "#e5383b")
    c.fill(c.polygon((-0.4, 0), (-0.36, -0.11), (0.2, -0.1), (0.36, 0)), "#f0e6d8")
    deck = -0.02 - 0.1 * np.clip(c.x, 0, 1) ** 2
    body = (c.y > deck) & (c.y < 0.2) & (c.x > -0.85 + c.y * 0.5) & (c.x < 0.85 - c.y * 1.3)
    c.fill(body, shade(rgb(hull), 1.1 - 2.2 * c.y))
    c.fill(body & (np.abs(c.y - deck - 0.05) < 0.015), "#fff6e6")


def lighthouse(c: Canvas) -> None:
    across = c.x / (0.19 + 0.05 * c.y)
    light = 0.5 + 0.4 * np.sqrt(np.clip(1 - across**2, 0, 1)) - 0.25 * across
    bands = ((c.y + 0.07 * across) * 1.7 % 1 < 0.5)[..., None]
    paint = shade(np.where(bands, rgb("#e23b3b"), rgb("#fff0e6")), light)
    c.fill((np.abs(across) < 1) & (np.abs(c.y) < 1), paint)
    c.fill(c.box(-0.11, -1.28, 0.11, -1), ramp(c.distance(0, -1.16, 0.16), "#fff #fff3b0 #ffb238"))
    iron = c.polygon((-0.22, -1.02), (0.22, -1.02), (0.14, -0.93), (-0.14, -0.93))
    iron |= c.box(-0.22, -1.12, 0.22, -1.02) & (((c.x + 0.22) % 0.053 < 0.013) | (c.y < -1.107))
    iron |= (c.distance(0, -1.27, 0.14) < 1) & (c.y < -1.27) | c.box(-0.008, -1.53, 0.008, -1.3)
    c.fill(iron | c.box(-0.09, 0.76, 0.01, 1), "#241c36")
    for height in (-0.66, -0.1, 0.42):
        c.fill(c.box(-0.07, height, -0.01, height + 0.11), "#ffd166")


def fish(c: Canvas, colours: str, stripe: str, depth: float) -> None:
    fins = c.polygon((-0.75, 0), (-1.45, -0.5), (-1.27, 0), (-1.45, 0.5))
    fins |= c.distance(-0.12, -0.62 * depth, 0.58, 0.72 * depth) < 1
    fins |= c.distance(-0.3, 0.6 * depth, 0.36, 0.62 * depth) < 1
    rays = 0.85 + 0.15 * np.sin(np.arctan2(c.y, 0.2 - c.x) * 48)
    c.fill(fins, shade(rgb(colours.split()[-1]), rays))
    edge = np.hypot(c.x, c.y / depth / (1 + 0.2 * c.x))
    band = np.abs((c.x + 0.35 * c.y**2 + 0.05) * 1.75 % 1 - 0.7)[..., None]
    skin = np.where(band < 0.14, rgb(stripe), ramp(c.y / depth / 2 + 0.5, colours))
    skin = np.where(np.abs(band - 0.16) < 0.025, rgb("#1d1a33"), skin)
    scales = 0.04 * np.sin((c.x + c.y) * 34) * np.sin((c.x - c.y) * 34)
    c.fill(edge < 1, shade(skin, 1.05 - 0.3 * edge**3 - 0.2 * c.y + scales))
    c.fill(c.distance(0.68, -0.13, 0.11) < 1, "white")
    c.fill(c.distance(0.7, -0.13, 0.07) < 1, "#14102a")
    c.fill(c.line(0.025, (0.97, 0.08), (0.86, 0.13), (0.79, 0.1)), "#14102a")


def fruit(c: Canvas, colours: str, *, citrus: bool = False, length: float = 1) -> None:
    c.wash(0.8 * c.glow(0.4, 0.85, 0.8, 0.24), "#1e1626")
    x = c.x / length
    y = c.y if citrus else c.y - 0.16 * np.exp(-8 * x**2) * np.clip(-c.y, 0, 1)
    edge = np.hypot(x * (1 if citrus else 1 + 0.1 * y), y / 0.94)
    z = np.sqrt(np.clip(1 - edge**2, 0, 1))
    grain = noise(x * 22, y * 22, 2, 2) if citrus else noise(x / (z + 0.7) * 12, y * 1.2, 5)
    light = 0.3 + 0.42 * z - 0.3 * x - 0.3 * y + (0.06 if citrus else 0.1) * grain
    c.fill(edge < 1, ramp(light, colours))
    c.wash(c.glow(-0.4, -0.42, 0.17, 0.14) * (0.7 + 0.5 * grain), "white")
    if length == 1:
        c.fill(c.line(0.06, (0, -0.74), (0.02, -1), (0.12, -1.18)), "#4a2c17")
        along, off = (c.x - 0.42) * 1.1 - (c.y + 1.1) * 0.5, (c.y + 1.1) + (c.x - 0.42) * 0.35
        leaf = np.abs(off) < 0.16 - 0.7 * along**2
        c.fill(leaf, ramp(0.5 + np.sign(off) * 0.25 + along / 2, "#8cc63f #1f6b2d"))


def house(c: Canvas, wall: str, roof: str) -> None:
    c.wash(0.5 * c.glow(0.5, 0.62, 0.9, 0.14), "#14301c")
    plaster = 1 + 0.05 * noise(c.x * 9, c.y * 9, 3) - 0.08 * c.y
    gable = c.polygon((-1, 0.6), (-1, -0.15), (-0.55, -0.8), (-0.1, -0.15), (-0.1, 0.6))
    c.fill(c.box(-0.12, -0.2, 1, 0.6), shade(rgb(wall), plaster * 0.76))
    c.fill(gable, shade(rgb(wall), plaster))
    c.fill(c.box(0.35, -1.05, 0.52, -0.7), "#7a4a3c")
    tiles = 1 - 0.25 * (c.y * 9 % 1) - 0.12 * ((c.x - c.y * 0.7) * 9 % 1 < 0.2)
    slope = c.polygon((-0.56, -0.85), (0.68, -0.85), (1.12, -0.12), (-0.08, -0.12))
    c.fill(slope, shade(rgb(roof), tiles))
    c.fill(c.line(0.06, (-1.07, -0.08), (-0.56, -0.83), (-0.07, -0.11)), "#fffaf0")
    c.fill(c.box(-0.68, 0.12, -0.42, 0.6), "#27496d")
    for x, y in ((-0.55, -0.26), (0.2, 0.17), (0.66, 0.17)):
        c.fill(c.box(x - 0.14, y - 0.15, x + 0.14, y + 0.15), "#fffaf0")
        c.fill((np.abs(np.abs(c.x - x) - 0.06) < 0.045) & (np.abs(c.y - y) < 0.115), "#35577d")


def tree(c: Canvas, seed: int) -> None:
    c.fill(c.line(0.16, (0, 0), (0.02, 1.5)), "#4b3426")
    leaves = noise(c.x * 5, c.y * 5, seed, 3)
    light = 0.5 - 0.3 * c.x - 0.3 * c.y + 0.35 * leaves
    c.fill(c.distance(0, 0, 0.85, 1) < 1 + 0.16 * leaves, ramp(light, "#133a27 #3b7d3a #b5d65c"))


def pine(c: Canvas, colour: str) -> None:
    width = (c.y + 1.9) * 0.15 * (1 + 0.55 * (c.y * 4.5 % 1))
    c.fill((np.abs(c.x) < width) & (c.y < 0.6), shade(rgb(colour), 1 - 0.9 * c.x))


def coral(c: Canvas, colours: str, seed: int) -> None:
    """A fan that forks upwards from the origin."""
    random = np.random.RandomState(seed)
    paint = ramp(-c.y / 1.6, colours)
    tips = [(0.0, 0.2, 0.0)]
    for level in range(6):
        forks = []
        for x, y, angle in tips:
            length = 0.5 * 0.8**level * random.uniform(0.7, 1.2)
            end = (x + length * np.sin(angle), y - length * np.cos(angle))
            c.fill(c.line(0.12 * 0.76**level, (x, y), end), paint)
            forks += [(*end, angle + side * random.uniform(0.2, 0.55)) for side in (-1, 1)]
        tips = forks


def ridge(c: Canvas, height: float, peaks: float, colours: str, seed: int) -> None:
    """A mountain range that fades into mist below its crest."""
    crest = height + peaks * (np.abs(noise(c.x / 130, 0, seed, 6)) * 2 - 0.8)
    gullies = noise((c.x + 0.6 * (c.y - crest)) / 16, c.y / 36, seed)
    c.fill(c.y > crest, ramp((c.y - height + peaks) / 110 + 0.1 * gullies, colours))


def clouds(c: Canvas, height: float, spread: float, colours: str, seed: int) -> None:
    density = noise(c.x / 130, c.y / 34, seed, 5)
    underside = density - noise(c.x / 130, (c.y + 5) / 34, seed, 5)
    cover = np.clip(density * 2.6, 0, 0.92) * np.exp(-(((c.y - height) / spread) ** 2))
    c.wash(cover, ramp(0.5 + 2.5 * underside, colours))


def sea(c: Canvas, horizon: float, colours: str, light_x: float, light: str) -> None:
    """Waves in perspective, which glitter under a light."""
    depth = np.maximum(c.y - horizon, 0) + 14
    waves = noise((c.x - 240) / depth * 3.2, 46 * np.log(depth) / 2.4, 8)
    c.fill(c.y > horizon, ramp(depth / 170 + 0.22 * waves, colours))
    path = np.exp(-(((c.x - light_x) / (14 + depth * 0.36)) ** 2)) * (c.y > horizon)
    c.wash(path * np.clip(0.3 - 3 * waves, 0, 0.95), light)
