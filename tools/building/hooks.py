"""Calls the plain functions of `tools` from MkDocs. A strict build fails on any warning."""

import sys
from pathlib import Path, PurePosixPath

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import get_plugin_logger
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from mkdocs.utils import get_relative_url

sys.path.insert(0, str(Path(__file__).parents[2]))  # MkDocs loads this file by its path

from tools.building import (
    figures,
    formulas,
    inserts,
    markup,
    notebook_to_page,
    page_to_notebook,
    values,
    wheel,
)
from tools.building.fingerprint import library_fingerprint
from tools.building.page import read_page, snippet_path
from tools.checking import output, sources

log = get_plugin_logger("posenc")


class _Build:
    """What one event learns and a later one needs."""

    root: Path
    site: str
    install: str
    values: values.Values
    figures: dict[str, Path]
    notebooks: dict[str, str]  # each page's download, by the page's source
    math: set[str]


def on_config(config: MkDocsConfig) -> None:
    _Build.root = Path(config.docs_dir).parent
    _Build.values, _Build.math, _Build.notebooks = values.collect(_Build.root), set(), {}
    # site.js corrects this address in the reader's browser, if the site is served elsewhere.
    _Build.site = config.site_url or "http://127.0.0.1:8000/"
    _Build.install = wheel.install_line(_Build.root, _Build.site)
    # The plugin's own key ignores what a notebook imports.
    cache = _Build.root / ".cache/notebooks" / library_fingerprint()
    cached = not config.strict
    config.plugins["mkdocs-jupyter"].config.update(cache=cached, cache_dir=str(cache))
    notebook_to_page.encrypt_kernels()


def on_files(files: Files, config: MkDocsConfig) -> None:
    root = _Build.root
    paths = [Path(config.docs_dir, file.src_uri) for file in files.documentation_pages()]
    for path in paths:
        _warn(sources.page_problems(root, path, _Build.values))
    names = {name for path in paths if path.suffix == ".md" for name in read_page(path).figures}
    _Build.figures = figures.drawn(root, sorted(names))
    _warn([f"snippets/{name}.py draws no figure" for name in names - _Build.figures.keys()])
    published = {
        f"assets/interactive/{path.name}": path  # real-head.js reads its experiment's record
        for path in root.glob("experiments/results/real_head.json")
    }
    for name, folder in _Build.figures.items():
        published[f"figures/{name}.py"] = snippet_path(root, name)
        published |= {f"figures/{name}/{file}": folder / file for file in figures.DRAWINGS}
    for address, path in published.items():
        files.append(File.generated(config, address, abs_src_path=str(path)))


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    source, root, site, install = page.file.src_uri, _Build.root, _Build.site, _Build.install
    if source.endswith(".ipynb"):
        path = Path(config.docs_dir, source)
        _Build.notebooks[source] = page_to_notebook.from_notebook(path, source, site, install)
        return markdown
    references = get_relative_url("reference/references.md", source)
    markdown = values.substitute(markdown, _Build.values, references)
    if page_to_notebook.has_code(markdown, root):
        _Build.notebooks[source] = page_to_notebook.from_page(markdown, source, root, site, install)
    return inserts.expand(markdown, install)


def on_page_content(html: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    source, base = page.file.src_uri, "../" * page.url.count("/")
    if source.endswith(".ipynb"):
        html = notebook_to_page.as_page(html)
    _warn([f"{source}: {problem}" for problem in output.leftovers(html)])
    html, broken = formulas.render(html)
    _warn([f"{source}: {problem}" for problem in broken])
    _Build.math |= formulas.characters(html)
    html = markup.link_api_names(markup.mark_code(html, _Build.site))
    html = markup.keep_together(html)
    if source in _Build.notebooks:
        html = markup.offer_notebook(html, _notebook_name(source), _Build.site)
    return figures.embed_interactive(figures.embed(html, _Build.figures, base), base)


def on_post_build(config: MkDocsConfig) -> None:
    site = Path(config.site_dir)
    (site / "assets/math.woff2").write_bytes(formulas.font(_Build.math, _Build.root / ".cache"))
    (site / "assets/math-font-notice.txt").write_text(formulas.font_notice(), encoding="utf-8")
    for source, notebook in _Build.notebooks.items():
        path = site / page_to_notebook.address(source) / _notebook_name(source)
        path.write_text(notebook, encoding="utf-8")
    wheel.build(_Build.root, site)
    if config.strict:  # it parses every page again, which would slow each reload of `serve`
        _warn(output.broken_links(site))


def _notebook_name(source: str) -> str:
    return f"{PurePosixPath(source).stem}.ipynb"


def _warn(problems: list[str]) -> None:
    for problem in problems:
        log.warning(problem)
