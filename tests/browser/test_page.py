"""What holds on every screen: roles, markup, contrast and errors."""

import polars as pl
import pytest
from playwright.sync_api import expect

from browsers import open_concept
from servers import ROOT_TOKEN, remote

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"

# The texts whose contrast with what lies behind them is below WCAG's 4.5.
FAINT = """() => {
  const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (colours) => {
    for (const colour of colours) { pixel.fillStyle = colour; pixel.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
  return [...document.querySelectorAll("body *")]
    .filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim()))
    .filter((e) => Math.abs(Math.log(light(behind(e)) / light([getComputedStyle(e).color]))) < Math.log(4.5))
    .map((e) => e.outerHTML);
}"""


def every_screen(page, concept):
    for key, mark in zip("12345", (".tiles", ".candidate", "a.row", ".checks", ".history"), strict=True):
        page.keyboard.press(key)
        page.locator(mark).first.wait_for(state="attached")
        yield
    open_concept(page, concept)
    yield


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_readable(review, scheme):
    page = review("Queue", color_scheme=scheme)
    page.keyboard.press("b")
    for _ in every_screen(page, "SMOKE"):
        assert page.evaluate(FAINT) == []


def test_markup_in_names_labels_and_comments_stays_text(review, unreviewed, small_studies):
    book = pl.read_csv(small_studies[1]).with_columns(
        pl.col("label") + f" {MARKUP}", pl.col("levels").str.replace("Yes", f"Yes {MARKUP}")
    )
    unreviewed.link({MARKUP: pl.DataFrame({MARKUP: [1, 2]})}, {"codebook.csv": book})
    page = review("Queue")
    page.get_by_label("Comment").fill(MARKUP)
    page.get_by_role("button", name="Different").click()
    for _ in every_screen(page, "asthma"):
        assert MARKUP in page.locator("main").text_content()
        assert page.locator("main img, main b").count() == 0


def test_a_team_signs_in_with_tokens_and_roles(server, small_studies, visit):
    def signed_in(token):
        page = visit(server.url)
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        return page

    expect(signed_in("wrong").locator("main")).to_contain_text("unknown or revoked")
    admin = signed_in(ROOT_TOKEN)
    admin.get_by_label("Name of a new project").fill("team")
    admin.keyboard.press("Enter")
    dragged = admin.evaluate_handle("new DataTransfer()")
    dragged.evaluate("(files) => files.items.add(new File(['PAR1'], 'cut.parquet'))")
    admin.dispatch_event(".drop", "drop", {"dataTransfer": dragged})
    admin.get_by_role("button", name="Link these files").click()
    expect(admin.locator(".note.bad")).to_contain_text("cut.parquet")
    admin.keyboard.press("2")
    expect(admin.locator("main")).to_contain_text("No sources yet")

    (team := remote(server.url, "team")).link(*small_studies)
    reader, reviewer = (signed_in(team.api.issue_token(role, [role])) for role in ("read", "review"))
    for page in (reader, reviewer):
        expect(page.locator(".tiles")).to_be_visible()
        expect(page.locator(".drop")).to_have_count(0)
        page.keyboard.press("2")
        expect(page.locator(".candidate")).to_be_visible()
        page.keyboard.press("s")
    expect(reader.get_by_role("button", name="Same")).to_be_disabled()
    reviewer.keyboard.press("4")
    expect(reviewer.locator("main")).to_contain_text("lacks the role export")
    assert team.decisions()["reviewer"].to_list() == ["review"]

    reader.route("**/review/api/**", lambda route: route.abort())
    reader.keyboard.press("3")
    expect(reader.locator("main")).to_contain_text("The server does not answer")
