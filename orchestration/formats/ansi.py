"""Terminal output for reading elsewhere. Colours survive; nothing that moves the cursor or conceals does."""

import re

from .text import visible, visible_html, with_line_feeds

ESCAPE = re.compile(
    r"\x1b(?:\[([0-?]{0,64})[ -/]{0,8}([@-~])|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[()][0-~]|[=>78M])"
)
# Black, white and backgrounds are left out, since they could match the page and hide text.
COLOURS = {
    str(first + offset): name
    for first in (31, 91)
    for offset, name in enumerate(("red", "green", "yellow", "blue", "magenta", "cyan"))
}


def plain(output: str) -> str:
    return visible(with_line_feeds(ESCAPE.sub("", output)))


def coloured(output: str) -> str:
    pieces, colour, position = [], "", 0

    def add(text: str) -> None:
        if shown := visible_html(with_line_feeds(text)):
            pieces.append(f'<span class="ansi-{colour}">{shown}</span>' if colour else shown)

    for escape in ESCAPE.finditer(output):
        add(output[position : escape.start()])
        position = escape.end()
        for code in escape[1].split(";") if escape[2] == "m" else []:
            if code in ("38", "48"):  # What follows is a palette number, not a code.
                break
            colour = "" if code in ("", "0", "00", "39") else COLOURS.get(code, colour)
    add(output[position:])
    return "".join(pieces)
