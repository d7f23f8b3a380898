"""Small additions to a page's HTML."""

import re
from html import escape

from tools.building.page import OUTPUT_MARKER


def mark_code(html: str, site: str) -> str:
    """Marks output for its style, the install line for site.js, and code as not to be searched."""
    html = html.replace(f'{OUTPUT_MARKER}\n<div class="', '<div class="output ')
    html = re.sub(r'<div (?=class="[^"]*\binstall\b)', f'<div data-site="{escape(site)}" ', html)
    # Code would double the index, and its names would outrank the pages that explain them.
    return re.sub(r'<div (?=class="[^"]*language-py)', "<div data-search-exclude ", html)


def keep_together(html: str) -> str:
    """No line breaks inside a flag, or between a formula and the punctuation after it."""
    pieces = r"<code>--[\w-]+</code>|<math>(?:(?!</math>).)*</math>[,.;:?)]+"
    return re.sub(pieces, r'<span class="unbroken">\g<0></span>', html)


def offer_notebook(html: str, filename: str, site: str) -> str:
    link = f'<a href="{filename}" download data-site="{escape(site)}">Download as a notebook</a>'
    return html.replace("</h1>", f'</h1><p class="notebook" data-search-exclude>{link}</p>', 1)


def link_api_names(html: str) -> str:
    """Links each name in code font to its entry, on a page that has one."""
    entries = set(re.findall(r'\bid="posenc\.([\w.]+)"', html))

    def link(found: re.Match[str]) -> str:
        return f'<a href="#posenc.{found[2]}">{found[0]}</a>' if found[2] in entries else found[0]

    skipped = r"<(a|h\d|pre|b|autoref)\b.*?</\1>"
    return re.sub(rf"{skipped}|<code>(?:posenc\.)?([\w.]+)</code>", link, html, flags=re.DOTALL)
