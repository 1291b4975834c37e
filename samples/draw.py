"""Draw the sample scenes with their boxes and masks: `python samples/draw.py`."""

from pathlib import Path

import numpy as np
import things
from canvas import SUPERSAMPLING, Canvas, noise, ramp, rgb, shade
from PIL import Image, ImageColor

# A box names its class by position here. A mask holds that number plus one; 0 is background.
CLASSES = {
    "balloon": "#ff595e",
    "boat": "#ffca3a",
    "fish": "#8ac926",
    "fruit": "#ff8fd0",
    "house": "#22b8ff",
    "lighthouse": "#a78bfa",
}


def balloons() -> Canvas:
    c = Canvas.blank(480, 360)
    c.fill(True, ramp((c.y + 0.12 * c.x) / 270, "#27509b #5b8fd0 #c7b6d8 #ffc9a0 #ffe2a0"))
    things.clouds(c, 110, 70, "#9f9fd0 #f7d3cf #fff1d6", 3)
    c.wash(c.glow(70, 205, 110, 70) * 0.9, "#fff0bd")
    c.wash(c.glow(70, 200, 20) * 2.2, "#fffdf2")
    things.ridge(c, 212, 34, "#8f86bd #e9b9b4 #ffd9b0", 11)
    things.ridge(c, 250, 36, "#575e9f #a58db5 #f0b9a8", 5)
    things.ridge(c, 292, 30, "#27456f #53628f #b08fa5", 21)
    c.fill(c.y > 372 - 0.11 * c.x + 6 * noise(c.x / 50, 0, 1), "#10283a")
    random = np.random.RandomState(4)
    for x in np.sort(random.uniform(170, 480, 34)):
        things.pine(c.at(x, 366 - 0.105 * x, random.uniform(0.03, 0.075) * x), "#143544")
    things.balloon(c.at(404, 172, 22, "balloon"), "#14b8a6 #fff7e0")
    things.balloon(c.at(318, 84, 37, "balloon"), "#1d4ed8 #ffd23f #fff7e0", zigzag=0.7)
    things.balloon(c.at(186, 130, 72, "balloon"), "#e63946 #ff8c1a #ffd23f #2a9d8f #7b4bb7")
    return c


def regatta() -> Canvas:
    c = Canvas.blank(480, 360)
    c.fill(True, ramp(c.y / 205, "#35377f #8d56a0 #ec7580 #ffb066 #ffdc8e"))
    things.clouds(c, 75, 65, "#54408a #d96f8c #ffcf96", 14)
    c.wash(c.glow(362, 172, 100, 60) * 0.85, "#ffe9a3")
    c.fill(c.distance(362, 170, 21) < 1, "#fffbe6")
    headland = 148 + 0.0013 * c.x**2 + 12 * noise(c.x / 45, 0, 6, 5)
    c.fill(
        c.y > headland, ramp((c.y - 140) / 70 + 0.2 * noise(c.x / 9, c.y / 9, 2), "#4a3a78 #96608c")
    )
    things.sea(c, 203, "#f2a583 #5f6ba3 #1d5586 #0d3158", 362, "#ffe3a1")
    for x, y, size in ((262, 58, 9), (286, 76, 7), (244, 82, 5)):
        bird = c.at(x, y, size)
        bird.fill(
            bird.line(0.17, (-1, -0.2), (-0.5, -0.4), (0, 0), (0.45, -0.55), (1, -0.5)), "#2b2350"
        )
    things.boat(c.at(428, 222, -24, "boat"), "#2b2d52", "#ffd23f")
    things.boat(c.at(292, 246, 45, "boat"), "#1b6f8a", "#2ec4b6")
    things.boat(c.at(140, 292, 102, "boat"), "#b3212f", "#ff7a29")
    return c


def lighthouse() -> Canvas:
    c = Canvas.blank(360, 480)
    c.fill(True, ramp((c.y - 0.1 * c.x) / 335, "#0b1238 #1d2c6b #4d4596 #c56a9a #ffb482"))
    random = np.random.RandomState(2)
    for x, y, size in random.uniform((0, 0, 0.5), (360, 230, 1.3), (110, 3)):
        star = c.at(x, y, size)
        star.wash(star.glow(0, 0, 0.8) * (1.3 - y / 220), "white")
    c.wash(0.25 * c.glow(62, 58, 40), "#cdd6ff")
    c.fill((c.distance(62, 58, 20) < 1) & (c.distance(71, 52, 18) > 1), "#fff6d6")
    things.clouds(c, 265, 50, "#51468f #c9779f #ffc4a0", 9)
    things.sea(c, 338, "#d98c94 #4b4b8f #1a2f63 #0c1a40", 60, "#ffc9a3")
    things.boat(c.at(72, 392, 40, "boat"), "#1d2547", "#ffd23f")
    bearing = np.arctan2(c.y - 112, 238 - c.x) - 0.2
    c.wash(0.75 * np.exp(-((bearing / 0.14) ** 4) - np.abs(c.x - 238) / 210), "#fff0b3")
    things.lighthouse(c.at(238, 228, 100, "lighthouse"))
    things.house(c.at(306, 311, 33, "house"), "#f3d9d2", "#b23a48")
    c.wash(0.7 * c.glow(238, 112, 24), "#fff6c9")
    cliff = 326 + 0.02 * np.clip(215 - c.x, 0, None) ** 2 + 6 * noise(c.x / 22, c.y / 22, 3)
    relief = noise(c.x / 30, c.y / 46, 7, 5) - noise((c.x - 3) / 30, (c.y - 2) / 46, 7, 5)
    c.fill(c.y > cliff, ramp(0.5 + 1.5 * relief - (c.y - 330) / 420, "#0d0f26 #3b3058 #b87a80"))
    turf = (c.y > cliff) & (c.y < 342 + 12 * noise(c.x / 12, c.y / 8, 5))
    c.fill(turf, ramp((c.y - 322) / 28, "#4f8a5b #1b3f3f"))
    return c


def reef() -> Canvas:
    c = Canvas.blank(480, 360)
    c.fill(True, ramp(c.distance(110, -40, 560, 420), "#9bf3e8 #1fb5d1 #0b6fb0 #0a2f6e"))
    rays = noise(np.arctan2(c.x - 70, c.y + 130) * 13, 0, 3, 3)
    c.wash(np.clip(rays, 0, 1) * 0.75 * np.exp(-c.y / 150), "#eafffa")
    c.fill(
        c.y > 290 - 0.09 * c.x + 34 * noise(c.x / 60, 0, 12, 5), ramp(c.y / 360, "#1380b8 #0b4c8a")
    )
    caustics = np.exp(-np.abs(noise(c.x / 26, c.y / 8, 6, 2)) * 7)
    sand = ramp((c.y - 300) / 110 + 0.3 * caustics, "#3b8fa6 #c9cfa0 #fff3c9")
    c.fill(c.y > 312 + 9 * noise(c.x / 90, 0, 2), sand)
    for x, top in ((14, 170), (32, 130), (52, 200), (70, 235), (300, 270), (314, 250)):
        off = c.x - x - 7 * np.sin(c.y / 19 + x)
        blade = (np.abs(off) < np.clip((c.y - top) / 9, 0, 6)) & (c.y < 345)
        c.fill(blade, ramp((c.y - top) / 260 + off / 20 + 0.2, "#9be564 #1c9a5b #0b5345"))
    things.coral(c.at(408, 326, 84), "#8f1d5b #ff4d6d #ffc2a8", 3)
    things.coral(c.at(136, 338, 46), "#5b2a9d #b565f0 #f6c9ff", 8)
    for x, y, size in ((396, 350, 34), (446, 346, 26), (122, 356, 20), (40, 356, 30)):
        rock = c.at(x, y, size)
        lumps = noise(rock.x * 4, rock.y * 4, x)
        paint = ramp(0.35 - 0.25 * rock.x - 0.5 * rock.y + 0.25 * lumps, "#15254d #4d5f96 #a7c4cf")
        rock.fill(rock.distance(0, 0, 1.3, 0.8) < 1 + 0.12 * lumps, paint)
    for x, y, size in ((290, 140, 4), (300, 116, 6), (292, 86, 5), (305, 54, 8), (296, 22, 6)):
        bubble = c.at(x, y, size)
        rim = bubble.distance(0, 0, 1)
        bubble.wash(0.7 * rim**4 * (rim < 1) + bubble.glow(-0.35, -0.35, 0.25), "white")
    things.fish(c.at(384, 92, -40, "fish"), "#ffe94d #ffc300", "#2446c7", 0.68)
    things.fish(c.at(92, 74, 27, "fish"), "#ff5fa2 #c724b1", "#ffe66d", 0.48)
    things.fish(c.at(204, 186, 72, "fish"), "#ffa02b #ff5a0a", "#fffaf0", 0.54)
    return c


def fruit() -> Canvas:
    c = Canvas.blank(480, 360)
    wall = 0.85 - c.distance(90, 40, 560) + 0.05 * noise(c.x / 14, c.y / 14, 1)
    c.fill(True, ramp(wall, "#0f2a33 #1f5560 #6fa7a0"))
    u, v = c.x - 0.45 * c.y - 20, c.y - 0.12 * c.x
    panes = np.clip(np.minimum(np.abs(np.sin(u / 24)), np.abs(np.sin(v / 22))) * 5 - 0.6, 0, 1)
    c.wash(0.3 * panes * np.exp(-(((u - 75) / 76) ** 8)), "#fff2c4")
    depth = np.maximum(c.y, 100) + 90
    u, v = (c.x - 240) / depth, 420 / depth
    grain = noise(u * 2.5, v * 60 + 2 * noise(u * 4, v * 5, 4, 2), 9)
    c.fill(c.y > 178, ramp(0.62 + 0.25 * grain - 0.3 * u, "#3c1f12 #8a5229 #d49a58"))
    u, v = 0.9 * u + 0.42 * v, 0.9 * v - 0.42 * u
    creases = noise(u * 4, v * 2, 5, 2)
    checks = ((u + 0.008 * creases) * 11 % 1 < 0.5) / 2 + ((v + 0.008 * creases) * 11 % 1 < 0.5) / 2
    cloth = shade(ramp(checks, "#fbf6ea #9db9dc #3765ad"), 0.98 + 0.12 * creases - c.x / 2400)
    c.fill((c.y > 178) & (u < 0.86) & (v < 1.43), cloth)
    jug = c.at(372, 150, 78)
    jug.wash(0.7 * jug.glow(0.5, 0.95, 0.7, 0.16), "#1e1626")
    across = jug.x / (0.47 + 0.17 * np.sin(jug.y * 2.7 + 0.5))
    z = np.sqrt(np.clip(1 - across**2, 0, 1))
    level = jug.y - 0.08 * z
    jug.fill(
        np.abs(jug.distance(0.48, -0.28, 0.42, 0.5) - 1) < 0.13,
        ramp(jug.y + 0.8, "#c9c2b4 #77757a"),
    )
    painted = (np.abs(level - 0.3 - 0.07 * np.sin(np.arcsin(across.clip(-1, 1)) * 9)) < 0.04) | (
        np.abs(np.abs(level - 0.3) - 0.2) < 0.025
    )
    glaze = np.where(painted[..., None], rgb("#2b56a8"), rgb("#fff8e8"))
    jug.fill((z > 0) & (np.abs(level + 0.07) < 1), shade(glaze, 0.52 + 0.36 * z - 0.25 * across))
    jug.fill(jug.distance(0, -1.07, 0.34, 0.085) < 1, "#efe8d8")
    jug.fill(jug.distance(0, -1.07, 0.3, 0.058) < 1, ramp(0.5 + jug.x * 1.5, "#4d4a48 #bdb5a6"))
    things.fruit(c.at(226, 196, 46, "fruit"), "#1f3d0c #5e9a1c #a8d83c #eaf79a")
    things.fruit(c.at(122, 232, 62, "fruit"), "#38060f #a50f22 #e8352e #ffb066")
    things.fruit(c.at(282, 272, 52, "fruit"), "#6b2403 #dd6408 #ff9a1a #ffd36b", citrus=True)
    things.fruit(
        c.at(404, 296, 32, "fruit"), "#6b4e05 #dcae0c #ffe135 #fff9b0", citrus=True, length=1.3
    )
    return c


def village() -> Canvas:
    c = Canvas.blank(480, 360)
    c.fill(True, ramp(c.y / 190, "#2a78d4 #6db6f2 #dff2fb"))
    things.clouds(c, 70, 70, "#ffffff #ffffff #c3d6ee", 6)
    things.ridge(c, 150, 36, "#5f86bd #a9c9e2 #d5e9ee", 17)
    for height, slope, colours in ((190, -0.05, "#a5cf6b #4e9450"), (182, 0.07, "#c8dc5a #3f8f3a")):
        crest = height + slope * c.x + 9 * np.sin(c.x / 70 + height)
        c.fill(c.y > crest, ramp((c.y - crest) / 60 + 0.12 * noise(c.x / 9, c.y / 3, 2), colours))
    for x, y, size in ((40, 172, 26), (74, 190, 18), (246, 186, 17), (452, 196, 22), (404, 166, 9)):
        things.tree(c.at(x, y, size), x)
    things.house(c.at(330, 208, -36, "house"), "#ffd97a", "#4a6491")
    things.house(c.at(158, 206, 58, "house"), "#fff3e0", "#d9482b")
    depth = np.maximum(c.y - 190, 1)
    petals = noise(c.x / depth * 24, np.log(depth) * 36, 4, 2)
    row = (c.x - 330) / depth * 1.35 + 0.07 * petals + 40
    tulips = np.array([rgb(name) for name in ("#f0263c", "#ffd21f", "#ff7eb6", "#8f4fe0")])
    blooms = shade(tulips[row.astype(int) % len(tulips)], 0.95 + 0.35 * petals)
    flowering = (np.abs(row % 1 - 0.5) < 0.36 + 0.2 * petals)[..., None]
    field = np.where(flowering, blooms, ramp(0.5 + petals, "#143d1e #4c9a3a"))
    c.fill(c.y > 250 - 0.015 * c.x + 2 * petals, field)
    things.balloon(c.at(392, 62, 30, "balloon"), "#e63946 #fff7e0", zigzag=0.6)
    return c


def save(scene: Canvas, name: str, root: Path) -> None:
    pixels = np.rint(scene.pixels.clip(0, 1) * 255).astype(np.uint8)
    image = Image.fromarray(pixels).reduce(SUPERSAMPLING)
    image.save(root / "images" / f"{name}.jpg", quality=90, subsampling=0, optimize=True)

    centre = SUPERSAMPLING // 2
    owners = scene.owners[centre::SUPERSAMPLING, centre::SUPERSAMPLING]
    ids = [list(CLASSES).index(label) for label in scene.classes]
    mask = Image.fromarray((np.array([-1, *ids]) + 1).astype(np.uint8)[owners])
    mask.putpalette(
        [v for colour in ("black", *CLASSES.values()) for v in ImageColor.getrgb(colour)]
    )
    mask.save(root / "masks" / f"{name}.png", optimize=True)

    lines = []
    for owner, class_id in enumerate(ids, start=1):
        points = np.argwhere(owners == owner)[:, ::-1]
        low, high = points.min(axis=0) / image.size, (points.max(axis=0) + 1) / image.size
        box = " ".join(f"{value:.6f}" for value in (*(low + high) / 2, *(high - low)))
        lines.append(f"{class_id} {box}\n")
    (root / "labels" / f"{name}.txt").write_text("".join(lines))


def main() -> None:
    root = Path(__file__).parent
    for folder in ("images", "labels", "masks"):
        (root / folder).mkdir(exist_ok=True)
    for scene in (balloons, fruit, lighthouse, reef, regatta, village):
        save(scene(), scene.__name__, root)
    names = "".join(f"  {number}: {name}\n" for number, name in enumerate(CLASSES))
    (root / "data.yaml").write_text(
        "# masks/ holds each class's number plus one; 0 is the background.\n"
        f"train: images\nval: images\nnames:\n{names}"
    )


if __name__ == "__main__":
    main()
