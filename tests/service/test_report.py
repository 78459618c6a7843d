import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
from PIL import Image

from tests.support.programs import eventually
from tests.support.requests import endless_job, line_job, small_probit_job
from tests.support.server import Server, refusal

MIXING = {"trace", "autocorrelation", "running-mean", "geweke"}
OF_PAIRS = {"heatmap", "top-correlations", "scree", "map", "estimators"}
PROBIT = {"rates", "fit", "reach", "checks", *OF_PAIRS, *MIXING}
OF_PREDICTORS = {"effects", "residuals"}
REGRESSION = {"coefficients", "posterior", "joint", "fit", "checks", *OF_PREDICTORS, *MIXING}
HOSTILE = {
    "<script>alert(1)</script>": "<script>alert(1)</script>",
    '"><img src=x onerror=f()>': '"><img src=x onerror=f()>',
    "$x_$": "$x_$",
    "_hidden": "_hidden",
    "{{ 7 * 7 }} &amp;": "{{ 7 * 7 }} &amp;",
    "a\x07b\u202ec": "a\\u0007b\\u202ec",
    "威士忌 ויסקי": "威士忌 ויסקי",
}


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        assert response.status_code == 200, response.text
        self.html, self.elements, self.texts = response.text, [], []
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    @property
    def text(self):
        return "".join(self.texts)

    @property
    def plots(self):
        return {each["id"].removeprefix("plot-") for tag, each in self.elements if tag == "figure"}


def report(api, job):
    return Page(api.get(f"/v1/jobs/{job['id']}/report"))


def plot(api, job, name, **params):
    return api.get(f"/v1/jobs/{job['id']}/plots/{name}", params=params)


def svg_texts(response):
    root = ElementTree.fromstring(response.content)
    return [each.text for each in root.iter("{http://www.w3.org/2000/svg}text")]


def survey(names, rows=200):
    picks = np.random.default_rng(0).random((len(names), rows)) < 0.3
    return dict(zip(names, picks.astype(int).tolist(), strict=True))


def fit(api, data, sampling=None, name=None, **model):
    model = {"kind": "regression" if "formula" in model else "probit", **model}
    sampling = {"seed": 1, **(sampling or {})}
    return api.fit({"name": name, "data": data, "model": model, "sampling": sampling})


def test_the_scotch_report_states_what_the_tables_hold(api, scotch):
    page = report(api, scotch)
    pair, best = api.table(scotch, "correlations")[0], api.table(scotch, "reach")[0]
    for expected in (
        "The chains converged",
        "2,218 respondents and 21 items. The most picked is Chivas Regal (36.3%)",
        f"Macallan and Knockando go together most strongly, with a latent correlation of "
        f"{pair['mean']:.2f} (95% interval {pair['lower']:.2f} to {pair['upper']:.2f})",
        f"{best['items']} reaches {best['reach']:.1%}",
        "Component 2 is tied to the items' single_malt",
        *(note["message"].replace("`", "") for note in scotch["notes"]),
    ):
        assert expected in page.text
    assert "differ clearly from the data in the number of picks" in page.text
    assert "UNCONVERGED" not in page.text
    assert page.plots == PROBIT
    assert len(page.html.encode()) < 2_000_000


def test_the_lines_report_states_its_slope(api, line):
    page, slope = report(api, line), api.table(line, "summary")[1]
    assert f"For each unit of x, the mean of y rises by {slope['mean']:.2f} (95%" in page.text
    assert "A new observation" in page.texts
    assert page.plots == REGRESSION


def test_the_report_is_self_contained_and_described(api, scotch):
    response = api.get(f"/v1/jobs/{scotch['id']}/report")
    page, policy = Page(response), response.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "script-src" not in policy
    assert ("meta", {"http-equiv": "Content-Security-Policy", "content": policy}) in page.elements
    assert not re.search("https?://", page.html)
    ids = [attributes["id"] for _, attributes in page.elements if "id" in attributes]
    assert len(ids) == len(set(ids))
    for tag, attributes in page.elements:
        for link in {"src", "href", "xlink:href"} & set(attributes):
            is_inside = attributes[link].startswith("data:") or attributes[link][1:] in ids
            assert is_inside or (tag, attributes[link]) == ("a", f"../../../jobs/{scotch['id']}")
        assert tag != "svg" or len(attributes["aria-label"]) > 30


def test_the_request_in_the_report_repeats_the_run(api, line):
    [request] = [text for text in report(api, line).texts if text.startswith('{"dataset"')]
    assert api.table(api.fit(json.loads(request)), "summary") == api.table(line, "summary")


@pytest.mark.parametrize(("job", "names"), [("scotch", PROBIT), ("line", REGRESSION)])
def test_each_plot_is_an_svg_and_a_png(api, request, job, names):
    job = request.getfixturevalue(job)
    titles = {each["name"]: each["title"] for each in api.table(job, "plots")}
    assert set(titles) == names
    for name, title in titles.items():
        svg, png = plot(api, job, f"{name}.svg"), plot(api, job, f"{name}.png")
        assert title in svg_texts(svg)
        assert svg.headers["Content-Type"] == "image/svg+xml"
        assert "default-src 'none'" in svg.headers["Content-Security-Policy"]
        assert Image.open(io.BytesIO(png.content), formats=["png"]).width > 1000


def test_the_map_names_every_brand_and_takes_a_colour(api, scotch):
    brands = set(scotch["model"]["items"])
    assert {*brands, "Cluster 1"} <= set(svg_texts(plot(api, scotch, "map.svg")))
    for colour, key in (("rate", "rate"), ("price", "price (hollow: unknown)")):
        assert {*brands, key} <= set(svg_texts(plot(api, scotch, "map.svg", colour=colour)))
    assert "'single_malt'" in refusal(plot(api, scotch, "map.svg", colour="age"), 422)


def test_a_plot_that_a_job_lacks_is_refused_with_those_it_has(api, scotch, line):
    assert "'heatmap'" in refusal(plot(api, scotch, "effects.svg"), 404)
    assert "'joint'" in refusal(plot(api, line, "heatmap.png"), 404)
    job = api.submit(endless_job())
    api.post(f"/v1/jobs/{job['id']}/cancel")
    refusal(api.get(f"/v1/jobs/{job['id']}/report"), 409)


@pytest.mark.parametrize("make", [small_probit_job, line_job])
@pytest.mark.parametrize("draws", [1, 8])
def test_an_unconverged_job_says_so_everywhere(api, make, draws):
    job = api.fit(make(draws=draws))
    page = report(api, job)
    assert "<title>UNCONVERGED" in page.html
    assert "The chains did not converge" in page.text
    assert page.text.count("UNCONVERGED: do not rely on this figure") == len(page.plots)
    assert not re.search(r"\bnan\b", page.text)


def test_hostile_names_stay_text(api):
    first, *_ = HOSTILE
    data = survey(HOSTILE) | {"region": ["a", "</svg><b>"] * 100}
    facts = {"<i>$_$": {first: 1, "_hidden": 2}}
    job = fit(api, data, name="</title><script>", covariates="region", item_attributes=facts)
    page = report(api, job)
    assert page.plots == PROBIT | OF_PREDICTORS
    assert not {"script", "img", "b", "i"} & {tag for tag, _ in page.elements}
    assert not {"\x07", "\u202e"} & set(page.html)
    for name in ("rates", "heatmap", "map", "effects"):
        texts = svg_texts(plot(api, job, f"{name}.svg", colour="<i>$_$"))
        assert set(HOSTILE.values()) <= set(texts)
    assert plot(api, job, "heatmap.png").is_success


def test_hostile_names_stay_text_in_a_regression(api):
    data = {"<script>$y_$": [1, 3, 2, 5, 4, 7], "_x\x01": [1, 2, 3, 4, 5, 6]}
    job = fit(api, data, formula="`<script>$y_$` ~ `_x\x01`")
    assert "script" not in {tag for tag, _ in report(api, job).elements}
    assert {"<script>$y_$", "_x\\u0001"} <= set(svg_texts(plot(api, job, "fit.svg")))


@pytest.mark.parametrize(("items", "plots"), [(1, PROBIT - OF_PAIRS), (2, PROBIT)])
def test_the_smallest_surveys_have_reports(api, items, plots):
    assert report(api, fit(api, survey(["tea", "milk"][:items]))).plots == plots


def test_a_hundred_long_names_are_told_apart(api):
    names = [f"Which of these did you buy last year? Brand {n} (any size)" for n in range(100)]
    job = fit(api, survey(names, rows=60), {"draws": 8, "warmup": 4, "chains": 2})
    assert len(report(api, job).html.encode()) < 2_000_000
    assert {f"…{n}…" for n in range(100)} <= set(svg_texts(plot(api, job, "heatmap.svg")))


@pytest.mark.parametrize(
    ("formula", "x_label"),
    [
        ("y ~ 1", "Fitted y"),
        ("y ~ group", "Fitted y"),
        ("log(y) ~ poly(x0, 3)", "x0"),
        ("y ~ sqrt(I(sign**2 - 1))", "Fitted y"),
        ("y ~ " + " + ".join(f"x{n}" for n in range(50)), "Fitted y"),
    ],
)
def test_regressions_of_any_shape_with_improper_priors_have_reports(api, formula, x_label):
    generator = np.random.default_rng(0)
    data = {f"x{n}": generator.normal(size=90).tolist() for n in range(50)}
    data |= {"group": ["a", "b", "c"] * 30, "sign": [-2, 2, 3] * 30}
    data["y"] = [None, *generator.lognormal(size=89)]
    page = report(api, fit(api, data, formula=formula))
    assert page.plots >= REGRESSION - (OF_PREDICTORS if formula == "y ~ 1" else set())
    assert x_label in page.texts


def test_concurrent_renders_equal_those_made_one_at_a_time(api):
    jobs = [api.fit(line_job(seed=seed)) for seed in (2, 3)]
    twins = [api.fit(line_job(seed=seed)) for seed in (2, 3)]
    names = ["fit.svg", "joint.png", "trace.svg"]
    alone = [plot(api, job, name).content for job in jobs for name in names]
    with ThreadPoolExecutor(6) as pool:
        together = [pool.submit(plot, api, job, name) for job in twins for name in names]
    assert [each.result().content for each in together] == alone
    assert len(set(alone)) == 6


def test_one_drawing_process_starts_late_is_replaced_and_ends_with_the_server(tmp_path):
    def drawers():
        children = psutil.Process(server.process.pid).children()
        return [each for each in children if "LokyProcess" in " ".join(each.cmdline())]

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with Server(data_dir=tmp_path) as server:
        job = server.client.fit(line_job())
        assert not drawers()
        with ThreadPoolExecutor(4) as pool:
            answers = pool.map(lambda name: plot(server.client, job, f"{name}.svg"), MIXING)
            assert all(each.is_success for each in answers)
        assert len(drawers()) == 1
        maps = psutil.Process(server.process.pid).memory_maps()
        assert not any("matplotlib" in each.path for each in maps)
        drawers()[0].kill()
        assert plot(server.client, job, "joint.svg").is_success
        children = psutil.Process(server.process.pid).children()
        server.process.kill()
        eventually(lambda: all(map(has_ended, children)))
