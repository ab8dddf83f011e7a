import json
from html.parser import HTMLParser


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_a_new_project_works_as_it_is(fresh):
    assert "3 proved" in fresh.passes("check")
    fresh.passes("generate")
    fresh.passes("build")
    text = Parsed(fresh.root / "_build/html/derivations/exponential.html").text
    assert all(words in text for words in ("(1.3)", "proved", "def logpdf(", "-1.3069"))
    assert "mon projet é" in Parsed(fresh.root / "_build/html/index.html").text
    assert "already exists" in fresh.fails("new", ".")
    assert "not a site" in fresh.fails("build", "--out", "derivations")

    download = (fresh.root / "_build/html/derivations/exponential.ipynb").read_text("utf-8")
    prose = "".join(c["source"] for c in json.loads(download)["cells"] if "outputs" not in c)
    assert "-1.3069" in prose
    assert "{eq}" not in prose


def test_a_failed_build_leaves_the_last_site_whole(project):
    project.passes("build")
    site = project.contents("_build")

    project.edit("** 0.5", "** 0.25", "library.py")
    output = project.fails("build")
    assert "derivations/boxes.md:" in output
    assert "assert library.side(sides) == 6" in output
    assert project.contents("_build") == site

    project.edit("** 0.25", "** (1 / 2)", "library.py")
    place = project.edit("{eq}`boxes-det`", "{eq}`boxes-nothing`")
    assert f"{place}: WARNING: no equation has the label" in project.fails("build")
    assert project.contents("_build") == site


def test_descriptions_stay_text(fresh):
    text = '<img src=x onerror="alert(1)"> \\n "quoted" *starred* {doc}x </details>'
    fresh.write(
        "derivations/exponential.md",
        f"text = {text!r}\n"
        "lam, s = scalar('lambda', about=text), scalar('σ', POSITIVE)\n"
        "f = derive('f', (lam + s) * s, step(lam * s + s**2, text, cite=text))\n"
        "export('f', f, lam, s, about=text)",
    )
    fresh.passes("build")
    for name in ("index.html", "derivations/exponential.html"):
        page = Parsed(fresh.root / "_build/html" / name)
        assert not [tag for tag, attributes in page.tags if "onerror" in attributes]
        assert text in page.text
    download = json.loads((fresh.root / "_build/html/derivations/exponential.ipynb").read_bytes())
    assert "<img" not in download["cells"][-1]["outputs"][0]["data"]["text/markdown"]
