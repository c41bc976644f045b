"""A chapter's kernel can be edited and run, and its times are shown only while it is not edited."""

from playwright.sync_api import expect

CHAPTER = "chapters/07-tiling-and-the-roofline.html"


def test_an_edit_hides_the_times_of_that_kernel_and_runs(site, visit):
    page = visit(site, CHAPTER)
    panel, cells = page.locator("#run-tiled"), page.locator("div.cell")
    listing = cells.filter(has=panel).locator(".cell_input")
    own = [
        page.get_by_text("Tiling gains about 1.5 times").last,
        page.get_by_text("Wider tiles help until the kernel meets").last,
        page.locator(".gbw:not(.gbw-stepper)"),
    ]
    another = page.locator(".cell_output").get_by_text("Left of the ridge, 32 times the arithmetic")

    def expect_times(are_shown):
        for output in own:
            expect(output).to_be_visible(visible=are_shown)
        expect(another).to_be_visible()
        expect(page.locator(".gb-withheld:visible").first).to_be_visible(visible=not are_shown)

    panel.get_by_role("button", name="Edit and run").click()
    expect(listing).to_be_hidden()
    expect_times(True)

    expect(panel.locator(".cm-content").first).to_be_focused()
    page.keyboard.insert_text("// mine\n")
    expect_times(False)
    page.reload()
    expect_times(False)

    panel.get_by_role("button", name="Run", exact=True).click()
    expect(panel.get_by_role("log")).to_contain_text("Correct: all 2,025 values", timeout=180_000)
    expect(panel.get_by_role("log")).to_contain_text("whole launch")

    with page.expect_download() as download:
        panel.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "tiled.cu"

    panel.get_by_role("button", name="Close").click()
    expect(listing).to_be_visible()
    expect_times(True)
