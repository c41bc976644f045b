"""The browser's parts: how they are fetched for the site, and how a page gets them."""

import base64
import dataclasses
import gzip
import hashlib
import json

import page_driver
import pytest
from booksite.run import codemirror, parts
from sphinx.errors import ExtensionError

from gpubook.course import catalogue

REQUEST = {"kind": "script", "source": "", "python": "6 * 7"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return page_driver.write_site(tmp_path_factory.mktemp("download"))


def test_the_download_is_small_enough_and_holds_no_solution(folder):
    run = folder / "_static/run"
    codemirror.write(folder)  # a press may fetch the editor too
    assert sum(file.stat().st_size for file in run.rglob("*.*") if file.suffix != ".txt") < 35e6
    (library,) = run.glob("parts/gpubook-*.bin")
    index, _, data = gzip.decompress(library.read_bytes()).partition(b"\n")
    assert [name for name, _ in json.loads(index) if "private" in name] == []
    assert (catalogue.FOLDER / "5-scan/starter.cu").read_bytes() in data
    assert [path for path in catalogue.FOLDER.glob("*/private/**/*.*") if path.read_bytes() in data] == []


def test_every_part_has_its_licence(folder):
    sections = (folder / "_static/run/licences.txt").read_text(encoding="utf-8")
    assert all(f"{part.name} {part.version}, from" in sections for part in parts.PARTS.values())
    for words in (
        "Mozilla Public License",
        "LLVM Exceptions",
        "PYTHON SOFTWARE FOUNDATION",
        "NumPy Developers",
    ):
        assert words in sections


def test_a_part_must_have_its_hash(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "CACHE", tmp_path / "cache")
    (file := tmp_path / "a.tgz").write_bytes(b"right")
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(b"right").digest()).decode()
    part = parts.Part("a", "1", "MIT", file.as_uri(), integrity)
    assert part.archive() == b"right"
    file.write_bytes(b"wrong")
    assert part.archive() == b"right"  # from the cache
    (tmp_path / "cache/a-1.tgz").write_bytes(b"damaged")
    with pytest.raises(ExtensionError, match="does not have the hash"):
        part.archive()
    with pytest.raises(ExtensionError, match="could not be fetched"):
        dataclasses.replace(part, url=(tmp_path / "none.tgz").as_uri()).archive()


def test_a_failed_download_says_so_and_what_arrives_is_kept(browser, folder):
    class Unreliable(page_driver.Handler):
        def do_GET(self):
            fault = faults[0] if "/gpubook-" in self.path else ""
            if fault == "missing":
                return self.send_error(404)
            if fault:
                whole = (folder / self.path[1:]).read_bytes()
                self.send_response(200)
                self.end_headers()
                return self.wfile.write(whole[:9000] if fault == "cut" else b"<html>Sign in to this network")
            asked.append(self.path)
            return super().do_GET()

    faults, asked = ["missing", "cut", "replaced", ""], []
    with page_driver.served(folder, Unreliable) as address, browser.new_page() as page:
        page.goto(address)
        while faults[0]:
            assert page_driver.run(page, **REQUEST)["rejected"].startswith(
                "The download of the compiler failed"
            )
            faults.pop(0)
        reply = page_driver.run(page, **REQUEST)
        last = [step for step in reply["progress"] if "total" in step][-1]
        assert reply["text"] == "42\n" and last["loaded"] == last["total"] > 0

        asked.clear()
        page.reload()
        reply = page_driver.run(page, **REQUEST)
        assert reply["text"] == "42\n" and not any("total" in step for step in reply["progress"])
        assert [path for path in asked if path.endswith(".bin")] == []


def test_stop_ends_a_download(browser, folder):
    with page_driver.served(folder) as address, browser.new_page() as page:
        page.route("**/*.bin", lambda route: None)  # it never answers
        page.goto(address)
        assert page_driver.run(page, stop_at="Downloading", **REQUEST)["rejected"] == "Stopped."


@pytest.mark.parametrize("lack", ["WebAssembly", "WebAssembly.Tag", "DecompressionStream"])
def test_an_old_browser_is_told_before_it_downloads(browser, folder, lack):
    with page_driver.served(folder) as address, browser.new_page() as page:
        page.goto(address)
        page.evaluate(f"delete globalThis.{lack}")
        reply = page_driver.run(page, **REQUEST)
    assert "too old" in reply["rejected"] and not any("total" in step for step in reply["progress"])
