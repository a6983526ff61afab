"""Screenshots and their verdicts."""

from typing import Any

from .base import command


def screen_commands(group: Any) -> None:
    add = command(group, "screens", "screens.show", "List a cycle's screens, or fetch them.", cycle=True).add_argument
    add("--save", metavar="DIR", help="write the pictures that need a verdict or a repair into DIR")
    add("--all", action="store_true", help="with --save: the passed and unchanged ones too")
    add("--remove", action="append", default=[], metavar="NAME", help="take back an upload")
    add = command(group, "judge", "screens.judge", "Give a verdict on each screen.", cycle=True).add_argument
    add("--subject", required=True, help="as `cyclegate screens` printed it")
    add("-f", "--file", default="-", metavar="FILE", help="one JSON line for each page (default: standard input)")
    add = command(group, "upload", "screens.upload", "Upload screenshots of the present submission.").add_argument
    add("files", nargs="+", metavar="FILE", help="PNG, JPEG or WebP")
    add("--name", help="the screen's name (default: the file's, without its extension)")
    add("--cycle", dest="id", metavar="ID", help="default: the one on this branch")
