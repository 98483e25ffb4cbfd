"""A bar for each target, from the line where it is just met: right if better, left if worse."""

import math
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bench.page.records import Result

WIDTH, ROW, TOP, AT_TARGET, DOUBLING, MOST_DOUBLINGS = 900, 24, 44, 690, 44, 4
MET, MISSED, FAINT = "#1b7f5c", "#c2410c", "#d4d4d4"


def _add(svg: Element, tag: str, text: str | None = None, **attributes: object) -> None:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    SubElement(svg, tag, named).text = text


def _axis(svg: Element, height: int) -> None:
    _add(svg, "text", "times worse", x=AT_TARGET - 2 * DOUBLING, y=16, text_anchor="middle")
    _add(svg, "text", "times better", x=AT_TARGET + 2 * DOUBLING, y=16, text_anchor="middle")
    for step in range(-MOST_DOUBLINGS, MOST_DOUBLINGS + 1):
        x = AT_TARGET + step * DOUBLING
        _add(
            svg, "text", str(2 ** abs(step)) if step else "target", x=x, y=36, text_anchor="middle"
        )
        _add(svg, "line", x1=x, x2=x, y1=TOP, y2=height - 6, stroke=FAINT if step else "black")


def _bar(svg: Element, result: Result, y: int) -> None:
    target = result.target
    _add(svg, "text", target.benchmark, x=8, y=y + 16, font_weight="bold")
    _add(svg, "text", target.measure, x=80, y=y + 16)
    if result.value is None:
        _add(svg, "text", "not measured", x=AT_TARGET + 6, y=y + 16, fill="#666")
        return
    doublings = math.log2(target.share_reached(result.value))
    length = max(round(min(abs(doublings), MOST_DOUBLINGS) * DOUBLING), 2)
    x, colour = (AT_TARGET, MET) if doublings >= 0 else (AT_TARGET - length, MISSED)
    _add(svg, "rect", x=x, y=y + 4, width=length, height=ROW - 8, fill=colour)


def draw(results: list[Result]) -> str:
    height = TOP + ROW * len(results) + 6
    svg = Element(
        "svg",
        {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {WIDTH} {height}"}
        | {"font-family": "sans-serif", "font-size": "13"},
    )
    _add(svg, "rect", width=WIDTH, height=height, fill="white")
    _axis(svg, height)
    for place, result in enumerate(results):
        _bar(svg, result, TOP + place * ROW)
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"
