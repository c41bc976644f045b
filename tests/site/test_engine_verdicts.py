"""A part of tools/sweep_page.py: in the page, a verdict is NVRTC's and an output is the H100's."""

import functools

import page_driver
import page_subjects
import pytest

# Chosen for what wasm32 could break: stamps, teams of lanes, 64-bit addresses, BF16, and the topics' imports.
CHOSEN = """exercise/gram/
exercise/election/
exercise/swizzled-box/answer
exercise/normed-product/answer
exercise/centre-rows/starter
launch/generic_pointers
launch/last_block_adds_up
launch/small_a
launch/tiles
launch/to_small_floats
launch/wmma_from_shared<24>
fault/
cell/09
assignment/3-layout/private/solution
assignment/7-gemv/starter""".splitlines()
SUBJECTS = {name: one for name, one in page_subjects.subjects().items() if name.startswith(tuple(CHOSEN))}


@pytest.fixture(scope="module")
def run(browser, tmp_path_factory):
    folder = page_driver.write_site(tmp_path_factory.mktemp("verdicts"))
    with page_driver.served(folder) as address, browser.new_page() as page:
        page.goto(address)
        yield functools.partial(page_driver.run, page)


def test_each_choice_names_something():
    assert [start for start in CHOSEN if not any(name.startswith(start) for name in SUBJECTS)] == []


@pytest.mark.parametrize("name", SUBJECTS)
def test_the_page_agrees(run, name):
    assert SUBJECTS[name](run).wrong == []


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("exercise/gram/answer", "__syncthreads();", ""),
        ("launch/tiles", "b64encode(store)", "b64encode(0 * store)"),
        ("fault/missing_guard", "[launch]", "[1, 1]"),
    ],
)
def test_a_difference_is_noticed(run, name, right, wrong):
    assert SUBJECTS[name](
        lambda **request: run(**{k: v.replace(right, wrong) for k, v in request.items()})
    ).wrong
