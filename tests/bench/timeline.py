"""Draws a rollout: a band for each node, and in it a line for each of its pods."""
from collections.abc import Iterator
from html import escape

# By node, kind ("node", or a pod's app) and UID: each state, from its second on. None once the object is gone.
Changes = dict[tuple[str, str, str], list[tuple[float, str | None]]]

WIDTH, LEFT, RIGHT, TOP = 860, 150, 845, 34
ROW, GAP = 7, 8
BANDS = {"in service": "#e4e8ec", "locked": "#ffdf8e", "draining": "#ffc1ba"}
LINES = {"db": "#7a3fd1", "web": "#0b72d9"}
FAINT = 0.3


def spans(history: list[tuple[float, str | None]], end: float) -> Iterator[tuple[float, float, str]]:
    for (start, state), (stop, _) in zip(history, [*history[1:], (end, None)]):
        if state is not None:
            yield start, stop, state


def box(x: float, y: float, width: float, height: float, fill: str, opacity: float = 1) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{fill}" opacity="{opacity}"/>'


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def legend(y: int) -> list[str]:
    entries = [(f"node {state}", fill, 12, 1.0) for state, fill in BANDS.items()]
    entries += [(f"{app} pod, Ready", fill, 4, 1.0) for app, fill in LINES.items()]
    entries.append(("starting or stopping", LINES["web"], 4, FAINT))
    shapes, x = [], 15
    for words, fill, height, opacity in entries:
        shapes += [box(x, y - 4 - height // 2, 20, height, fill, opacity), text(x + 25, y, words)]
        x += 42 + int(6.4 * len(words))
    return shapes


def draw(changes: Changes, marks: list[tuple[float, str]], end: float) -> str:
    scale = (RIGHT - LEFT) / end
    shapes, y = [], TOP
    bands = sorted((key for key in changes if key[1] == "node"), key=lambda key: (changes[key][0][0] > 1, key))
    for band in bands:
        pods = sorted((key for key in changes if key[0] == band[0] and key != band), key=lambda key: key[1])
        height = ROW * len(pods) + 9
        shapes.append(text(LEFT - 8, y + height / 2 + 4, band[0], "end"))
        for start, stop, state in spans(changes[band], end):
            shapes.append(box(LEFT + start * scale, y, (stop - start) * scale, height, BANDS[state]))
        for row, pod in enumerate(pods):
            for start, stop, state in spans(changes[pod], end):
                shapes.append(box(LEFT + start * scale, y + 6 + row * ROW, (stop - start) * scale, 4, LINES[pod[1]],
                                  1 if state == "ready" else FAINT))
        y += height + GAP
    for second, words in marks:
        x = LEFT + second * scale
        shapes += [box(x, 24, 1, y - 24, "#1f2328"), text(x, 19, words, "middle")]
    shapes += [text(LEFT + second * scale, y + 12, f"{second} s", "middle") for second in range(0, int(end), 5)]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 50}" viewBox="0 0 {WIDTH} {y + 50}" '
        'font-family="sans-serif" font-size="12" fill="#1f2328">',
        box(0, 0, WIDTH, y + 50, "#ffffff"), *shapes, *legend(y + 38), "</svg>"])
