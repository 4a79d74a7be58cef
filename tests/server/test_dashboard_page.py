"""The page in headless Chromium, against `streamnb serve`."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from streamnb.client import Client
from tests.servers.process import Server, free_port, require
from tests.servers.redis import Redis
from tests.support import STREAMNB, encode, texts

expect.set_options(timeout=60_000)
MARKUP = '<img src=x onerror="alert(1)">'


class Served(Server):
    ready_line = "serving on"

    def __init__(self, *arguments, store=None):
        self.port, self._arguments, self.store = free_port(), arguments, store
        self.url = f"http://127.0.0.1:{self.port}/"

    def prepare(self):
        self.store = self.store or str(self.folder / "model.db")

    def command(self):
        return [*STREAMNB, "serve", "--port", str(self.port), "--store", self.store, *self._arguments]

    def send(self, events):
        with Client(store=self.store) as client:
            client.publish(client.config.topics.events, [None] * len(events), encode(events))


@pytest.fixture(scope="module")
def browser():
    program = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a drawing error, or anything that the page's policy blocks."""
    page, faults = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    yield page
    page.close()
    assert [fault for fault in faults if not fault.startswith("Failed to load resource")] == []


@pytest.fixture
def visit(page):
    with ExitStack() as stack:

        def serve(*arguments, **options):
            server = stack.enter_context(Served(*arguments, **options))
            page.goto(server.url)
            return server

        yield serve


def classify(page, text):
    page.fill("#text", text)
    page.get_by_role("button", name="Classify").click()
    return page.locator("#answer h3 .name")


def fits(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.wait_for_timeout(200)
    return page.evaluate("document.documentElement.scrollWidth") <= width


def test_it_fills_as_events_flow_and_marking_turns_a_verdict(page, visit):
    server = visit()
    expect(page.locator("#welcome")).to_be_visible()
    server.send([*texts(300), b"{"])
    expect(page.locator("#working .figures div", has_text="predictions")).to_have_text("300predictions")
    expect(page.locator("#welcome")).to_be_hidden()
    server.send(texts(200, seed=1, prefix="n"))
    expect(page.locator("#working .figures div", has_text="predictions")).to_have_text("500predictions")
    for view in ("live", "hour"):
        page.select_option("#range", view)
        for chart in ("throughput", "accuracy", "drift", "calibration", "corrections"):
            expect(page.locator(f"#{chart} .chart-line").first).to_have_attribute("d", re.compile(r"^M\d"))
    expect(page.locator("#confusion g")).to_have_count(4)
    expect(page.locator("#telling")).to_contain_text("spam1")
    expect(page.locator("#partitions")).to_contain_text("events:0")
    expect(page.locator("#rejects")).to_contain_text("not valid JSON")
    assert fits(page, 360)

    verdict = classify(page, "ham1 lovely ripe plums")
    expect(verdict).to_have_text("ham")
    expect(page.locator("#answer .bars")).to_contain_text("ham1")
    page.locator("#marks").get_by_role("button", name="spam").click()
    expect(verdict).to_have_text("spam")
    page.locator("#marks").get_by_role("button", name="ham").click()
    expect(verdict).to_have_text("ham")


def test_labels_features_and_causes_stay_text(page, visit):
    server = visit()
    labels = [MARKUP, "__proto__", "constructor"]
    server.send([{"features": {MARKUP: label}, "label": label} for label in labels * 20])
    server.send([{"features": {MARKUP + "x" * 2000: 1}}])
    for panel in ("classes", "confusion", "telling", "throughput", "rejects"):
        expect(page.locator(f"#{panel}")).to_contain_text(MARKUP)
    for label in labels:
        expect(page.locator("#classes")).to_contain_text(label)
    expect(classify(page, encode([{MARKUP: MARKUP}])[0].decode())).to_have_text(MARKUP)
    assert page.locator("main img").count() == 0
    assert not re.search("NaN|undefined|native code", page.locator("main").text_content())


def test_a_hundred_gaussian_classes_fit(page, visit):
    server = visit("--kind", "gaussian")
    server.send([{"features": {"x": n % 100 + n / 4000, "y": 1.0}, "label": f"c{n % 100}"} for n in range(1000)])
    expect(page.locator("#telling .chart").first.locator(".chart-line")).to_have_count(100)
    expect(page.locator("#classes .name")).to_have_count(100)
    expect(page.locator("#throughput .chart-key")).to_have_count(9)
    assert fits(page, 360) and fits(page, 800)
    classify(page, "words do not suit it")
    expect(page.locator("#trial-note")).to_contain_text("gaussian")


def test_it_asks_for_the_token(page, visit, monkeypatch):
    monkeypatch.setenv("STREAMNB_TOKEN", "a-token-of-this-test")
    visit()
    page.fill("#token", "wrong ✓")
    page.keyboard.press("Enter")
    expect(page.locator("#login")).to_contain_text("refused")
    page.fill("#token", "a-token-of-this-test")
    page.keyboard.press("Enter")
    expect(page.locator("#welcome")).to_be_visible()
    expect(page.locator("#login")).to_be_hidden()


def test_it_says_when_the_store_or_the_server_is_away(page, visit):
    with Redis() as redis:
        server = visit(store=redis.url)
        expect(page.locator("#connection")).to_have_text("Connected")
        redis.stop()
        expect(page.locator("#connection")).to_have_text("Store away")
        expect(page.locator("#away")).to_contain_text("reach Redis")
        redis.start()
        expect(page.locator("#connection")).to_have_text("Connected")
        server.kill()
        expect(page.locator("#connection")).to_have_text("Server away")
        expect(page.locator("main")).to_have_class(re.compile("stale"))


def test_on_kafka_it_shows_lag_until_a_worker_comes(page, visit, kafka, redis_server, model_name):
    where = {"kafka": kafka.address, "model": model_name}
    flags = [word for name, value in where.items() for word in (f"--{name}", value)]
    with Client(store=redis_server.url, **where) as client:
        client.publish(client.config.topics.events, [None] * 300, encode(texts(300)))
    visit(*flags, store=redis_server.url)
    expect(page.locator("#working h3")).to_have_text("Stalled")
    expect(page.locator("#working")).to_contain_text("300records behind")
    worker = Served(store=redis_server.url)
    worker.ready_line, worker.command = "taking on", lambda: [*STREAMNB, "worker", "--store", worker.store, *flags]
    with worker:
        expect(page.locator("#working")).to_contain_text(re.compile(r"second0records behind"))
        verdict = classify(page, "ham1 lovely ripe plums")
        expect(verdict).to_have_text("ham")
        page.locator("#marks").get_by_role("button", name="spam").click()
        expect(verdict).to_have_text("spam")
