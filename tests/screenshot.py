#!/usr/bin/python3
"""Renders tmux panes as a PNG picture, to look at the dashboard or to illustrate the docs.

    tmux capture-pane -e -N -p | tests/screenshot.py picture.png
    tests/screenshot.py --light --across 2 sheet.png one.ansi two.ansi
"""

import argparse
import sys
from typing import Any

import pyte  # type: ignore[import]
from PIL import Image, ImageDraw, ImageFont  # type: ignore[import]

CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, MARGIN = 8, 16, 13, 8
DARK, LIGHT = ("#d8d8d8", "#16181d"), ("#202020", "#ffffff")
NAMED = {
    "black": "#000000", "red": "#cd3131", "green": "#0dac69", "brown": "#b5a000",
    "blue": "#2472c8", "magenta": "#bc3fbc", "cyan": "#11a8cd", "white": "#e5e5e5",
    "brightblack": "#767676", "brightred": "#f14c4c", "brightgreen": "#23d18b",
    "brightbrown": "#f5f543", "brightblue": "#3b8eea", "brightmagenta": "#d670d6",
    "brightcyan": "#29b8db", "brightwhite": "#ffffff",
}


def parse(capture: str) -> list[list[Any]]:
    """The cells of a capture, a list for each line."""
    lines = capture.removesuffix("\n").split("\n")
    screen = pyte.Screen(512, len(lines))
    pyte.Stream(screen).feed("\r\n".join(lines))
    width = max(max(row, default=0) for row in screen.buffer.values()) + 1
    return [[screen.buffer[y][x] for x in range(width)] for y in range(len(lines))]


def colour(name: str, default: str) -> str:
    return default if name == "default" else NAMED.get(name, "#" + name)


def draw_cell(draw: Any, left: int, top: int, cell: Any, palette: tuple[str, str],
              fonts: list[Any]) -> None:
    ink, paper = colour(cell.fg, palette[0]), colour(cell.bg, palette[1])
    if cell.reverse:
        ink, paper = paper, ink
    right, bottom = left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1
    if cell.data:
        draw.rectangle((left, top, right, bottom), fill=paper)
    if "▁" <= cell.data <= "█":
        # As terminals do, so that blocks meet without seams.
        eighths = ord(cell.data[0]) - ord("▁") + 1
        draw.rectangle((left, bottom + 1 - eighths * CELL_HEIGHT // 8, right, bottom), fill=ink)
    elif cell.data in ("│", "┃"):
        middle = left + CELL_WIDTH // 2
        draw.rectangle((middle - 1, top, middle - (cell.data == "│"), bottom), fill=ink)
    elif cell.data.strip():
        draw.text((left, top), cell.data, font=fonts[cell.bold], fill=ink)
    if cell.underscore:
        draw.line((left, bottom, right, bottom), fill=ink)


def render(captures: list[str], palette: tuple[str, str], across: int) -> Any:
    fonts = [ImageFont.truetype(f"DejaVuSansMono{face}.ttf", FONT_SIZE) for face in ("", "-Bold")]
    panes = [parse(capture) for capture in captures]
    width = max(len(pane[0]) for pane in panes) * CELL_WIDTH + 2 * MARGIN
    height = max(len(pane) for pane in panes) * CELL_HEIGHT + 2 * MARGIN
    image = Image.new("RGB", (width * across, height * -(-len(panes) // across)), palette[1])
    draw = ImageDraw.Draw(image)
    for index, pane in enumerate(panes):
        left, top = index % across * width + MARGIN, index // across * height + MARGIN
        for y, row in enumerate(pane):
            for x, cell in enumerate(row):
                draw_cell(draw, left + x * CELL_WIDTH, top + y * CELL_HEIGHT, cell, palette, fonts)
    return image.quantize(128, method=Image.Quantize.FASTOCTREE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--light", action="store_true", help="a light background")
    parser.add_argument("--across", type=int, default=1, help="captures side by side")
    parser.add_argument("picture")
    parser.add_argument("captures", nargs="*", type=argparse.FileType(encoding="utf-8"),
                        default=[sys.stdin])
    args = parser.parse_args()
    captures = [capture.read() for capture in args.captures]
    render(captures, LIGHT if args.light else DARK, args.across).save(args.picture, optimize=True)


if __name__ == "__main__":
    main()
