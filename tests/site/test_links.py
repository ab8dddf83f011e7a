from functools import cache
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.ids, self.links = set(), set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.ids |= {value for name, value in attributes if name == "id"}
        self.links |= {value for name, value in attributes if name in ("href", "src") and value}


read = cache(Page)


def test_every_internal_link_leads_somewhere(site):
    pages = [path for path in site.rglob("*.html") if "_static" not in path.parts]
    broken = []
    for path in pages:
        for link in map(urlsplit, read(path).links):
            if link.scheme:
                continue
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            found = target.is_file() and target.is_relative_to(site)
            if not found or (link.fragment and unquote(link.fragment) not in read(target).ids):
                broken.append(f"{path.relative_to(site)}: {link.geturl()}")
    assert len(pages) > 20
    assert broken == []


def test_the_reference_and_the_formula_sheet_lead_to_the_equations(site):
    logpdf = "../derivations/gaussian.html#equation-gaussian-logpdf"
    assert f"../{logpdf}" in read(site / "book/api/gaussian.html").links
    assert logpdf in read(site / "book/formulas.html").links
