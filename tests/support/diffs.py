"""Reading the diff page without a browser."""

import html
import re
from urllib.parse import unquote

PAGE = "/projects/shop/cycles/1/diff/"
FILE = re.compile(r'<div class="file .*?</header>', re.DOTALL)
ROW = re.compile(r'<div class="(add|del|same)">(.*?)<code>(.*?)</code>', re.DOTALL)


def attribute(markup, name):
    return html.unescape(re.search(rf' {name}="([^"]*)"', markup)[1])


def headers(operator, query=""):
    """Each file's heading on the page, by its path."""
    return {unquote(attribute(found, "data-path")): found for found in FILE.findall(operator.page(PAGE + query))}


def paths(operator, query=""):
    return list(headers(operator, query))


def lines_of(operator, path, options="", query=""):
    return operator.page(f"/projects/shop/lines/?f={attribute(headers(operator, query)[path], 'data-f')}{options}")


def patch_of(operator, markup):
    return operator.browser.get(html.unescape(re.search(r'href="([^"]+/patch/[^"]+)"', markup)[1])).getvalue().decode()


def rows(fragment):
    """Kind, old number, new number and text. In the split view, each half is a row."""

    def number(cells, side):
        return "".join(re.findall(rf'data-line="{side}(\d+)">\1<', cells))

    def text(code):
        return html.unescape(re.sub(r'<span class="aside unended">.*?</span>|<[^>]+>', "", code))

    return [(kind, number(cells, "L"), number(cells, "R"), text(code)) for kind, cells, code in ROW.findall(fragment)]
