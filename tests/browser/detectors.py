"""What can be wrong with a page. Each detector gives a list of problems, empty if all is well."""

from axe_playwright_python.base import AXE_SCRIPT

from tests.browser.reader import DEVICES

# The theme changes nothing but colours, so only these rules need a second run.
COLOUR_RULES = ["color-contrast", "link-in-text-block"]

_UNFOLD = """async () => {
  for (const fold of document.querySelectorAll("article details")) fold.open = true;
  await document.fonts.ready;
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
}"""

# A plot states its size, so it need not be drawn, which is slow.
_FETCH_PICTURES = """() => Promise.allSettled(
  [...document.querySelectorAll("img[loading=lazy], source")]
    .map((node) => fetch(node.src || node.srcset).then((response) => response.blob())))"""

_TOO_WIDE = """() => {
  const page = document.documentElement;
  return page.scrollWidth > page.clientWidth ? [`${page.scrollWidth} > ${page.clientWidth}`] : [];
}"""

_RAW_FORMULAS = r"""() => {
  const copy = document.body.cloneNode(true);
  const unrendered = [...copy.querySelectorAll(".arithmatex, merror")].map((n) => n.textContent);
  for (const node of copy.querySelectorAll("code, pre, script, style, annotation")) node.remove();
  return [...unrendered, ...(copy.textContent.match(/(\$|\\[a-zA-Z(\[]|[_^]\{).{0,30}/g) ?? [])];
}"""

_UNREACHABLE = """() => [...document.querySelectorAll("article :not(code *, math *, svg *)")]
  .filter((node) => /auto|scroll/.test(getComputedStyle(node).overflowX))
  .filter((node) => node.scrollWidth > node.clientWidth && node.tabIndex < 0)
  .filter((node) => !node.querySelector("a[href], button, input, [tabindex]"))
  .map((node) => node.outerHTML.slice(0, 80))"""

# A copy with one highlighted token of each kind, no formula's insides, and no picture to fetch.
_ARTICLE = """() => {
  const copy = document.implementation.createHTMLDocument()
    .importNode(document.querySelector("article"), true);
  const kinds = new Set();
  for (const token of copy.querySelectorAll("pre span:not(:has(*))")) {
    const kind = token.className + token.style.cssText + /[a-z0-9]/i.test(token.textContent);
    if (kinds.has(kind)) token.remove();
    kinds.add(kind);
  }
  for (const math of copy.querySelectorAll("math")) math.innerHTML = "<mi>x</mi>";
  for (const node of copy.querySelectorAll("script, source, .md-code__nav")) node.remove();
  for (const image of copy.querySelectorAll("img")) image.removeAttribute("src");
  for (const link of copy.querySelectorAll("link")) {
    link.href = new URL(link.getAttribute("href"), location.href);
  }
  return copy.innerHTML;
}"""

_SHOW = """async (html) => {
  const article = document.querySelector("article");
  article.innerHTML = html;
  const loaded = (link) => new Promise((done) => link.onload = link.onerror = done);
  await Promise.all([...article.querySelectorAll("link")].map(loaded));
}"""

# Contrast is most of an audit's time, and highlighted code repeats a few colours thousands of
# times. So a tab measures three samples of each kind of element, type, colour and backdrop.
_AUDIT = """async ([within, rules]) => {
  const backdrops = new Map([[null, ""]]);
  const samples = (window.samples ??= new Map());
  const sampled = new Set();
  for (const node of document.querySelectorAll("html, body, body *")) {
    const { color, fontSize, fontWeight, backgroundColor, opacity, textDecorationLine } =
      getComputedStyle(node);
    const layer = `${backgroundColor} ${opacity};`.replace("rgba(0, 0, 0, 0) 1;", "");
    backdrops.set(node, backdrops.get(node.parentElement) + layer);
    const texts = [...node.childNodes].filter((child) => child instanceof Text);
    const legible = texts.some(({ data }) => /[a-z0-9]/i.test(data)) && node.checkVisibility();
    const kind = [node.tagName, node.classList, color, fontSize, fontWeight, backdrops.get(node)];
    if (node.matches("a")) kind.push(textDecorationLine, node.parentElement.tagName);
    const seen = samples.get(String(kind)) ?? 0;
    if (!legible || seen >= 3) continue;
    samples.set(String(kind), seen + 1);
    sampled.add(node);
  }
  if (rules && !sampled.size) return [];
  for (const node of sampled) (node.closest("a") ?? node).dataset.sample = node.dataset.sample = "";
  axe.configure({ rules: [
    { id: "color-contrast", selector: "[data-sample]" },
    { id: "link-in-text-block", selector: "a[href][data-sample]" },
  ] });
  const grave = ({ impact }) => impact === "serious" || impact === "critical";
  const runOnly = rules ?? axe._audit.rules
    .filter((rule) => rule.enabled && grave(rule) && !rule.tags.includes("experimental"))
    .map(({ id }) => id);
  const options = { resultTypes: ["violations"], preload: false, runOnly };
  const { violations } = await axe.run(within, options);
  return violations.filter(grave)
    .map(({ id, nodes }) => `${id} ×${nodes.length}, ${nodes[0].html}: ${nodes[0].failureSummary}`);
}"""


class Watcher:
    """Collects a page's errors and its failed or third-party requests, until it is stopped."""

    def __init__(self, page, site):
        self.page, self.site, self.problems = page, site, []
        self.listeners = {
            "console": self._console,
            "pageerror": self._exception,
            "request": self._request,
            "requestfailed": self._no_response,
            "response": self._response,
        }
        for event, listener in self.listeners.items():
            page.on(event, listener)

    def stop(self):
        for event, listener in self.listeners.items():
            self.page.remove_listener(event, listener)
        return self.problems

    def _console(self, message):
        if message.type == "error":
            self.problems.append(f"console error: {message.text}")

    def _exception(self, error):
        self.problems.append(f"console error: {error}")

    def _request(self, request):
        if not request.url.startswith((self.site, "data:", "blob:")):
            self.problems.append(f"request outside the site: {request.url}")

    def _no_response(self, request):
        if request.failure != "net::ERR_ABORTED":  # cancelled by leaving the page before
            self.problems.append(f"failed request: {request.url} ({request.failure})")

    def _response(self, response):
        if response.status >= 400:
            self.problems.append(f"failed request: {response.url} ({response.status})")


def unfold(page):
    """Open every fold, so that nothing escapes the detectors."""
    page.evaluate(_UNFOLD)


def switch_to_dark(page):
    assert page.get_attribute("body", "data-md-color-scheme") != "slate"
    page.get_by_title("Switch to the dark theme").dispatch_event("click")
    page.wait_for_selector("body[data-md-color-scheme=slate]")


def sideways_scroll(page):
    return [f"sideways scroll: {widths}" for widths in page.evaluate(_TOO_WIDE)]


def raw_formulas(page):
    return [f"raw formula: {text}" for text in page.evaluate(_RAW_FORMULAS)]


def unreachable_scrollers(page):
    return [f"scrolls, but takes no focus: {html}" for html in page.evaluate(_UNREACHABLE)]


def audit(page, rules=None, within="html"):
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    return [f"axe-core: {finding}" for finding in page.evaluate(_AUDIT, [within, rules])]


class Auditor:
    """Audits one article after another, in a light and a dark tab that keep axe-core running.

    Starting it afresh on each page takes longer than everything else together.
    """

    def __init__(self, browser, url):
        options = {"reduced_motion": "reduce", **DEVICES["phone"]}
        self.tabs = {theme: browser.new_page(**options) for theme in ("light", "dark")}
        for theme, tab in self.tabs.items():
            tab.goto(url)
            if theme == "dark":
                switch_to_dark(tab)
            tab.evaluate("document.body.replaceChildren(document.querySelector('article'))")

    def problems(self, page):
        article, found = page.evaluate(_ARTICLE), []
        for theme, tab in self.tabs.items():
            tab.evaluate(_SHOW, article)
            findings = audit(tab, None if theme == "light" else COLOUR_RULES, "article")
            found += [f"{theme}: {finding}" for finding in findings]
        return found


def inspect(page, address, site, auditor=None):
    """Every problem at `address`, at both widths and in both themes. The page loads once.

    Without an `auditor` the whole page is audited in place, with its header, menus and footer.
    """
    watcher = Watcher(page, site)
    page.evaluate("document.body.style.display = 'none'")  # else the last page is laid out again
    page.set_viewport_size(DEVICES["desktop"]["viewport"])
    page.goto(site + address)
    page.evaluate(_FETCH_PICTURES)
    problems = raw_formulas(page)
    for theme in ("light",) if auditor else ("light", "dark"):
        if theme == "dark":
            switch_to_dark(page)
        for device, options in DEVICES.items():
            page.set_viewport_size(options["viewport"])
            unfold(page)
            found = sideways_scroll(page) + unreachable_scrollers(page)
            if not auditor:
                found += audit(page, None if theme == "light" else COLOUR_RULES)
            problems += [f"{device}, {theme}: {problem}" for problem in found]
    return problems + (auditor.problems(page) if auditor else []) + watcher.stop()
