import polars as pl
import pytest
from playwright.sync_api import expect

from notes import history, notes
from servers import remote

pytestmark = pytest.mark.browser


def test_a_text_candidate_shows_samples_only_to_those_who_may_see_rows(server, visit):
    marked = pl.all() + " <img src=x>"
    hosted = remote(server.url)
    hosted.link({name: notes(seed, 150, field_1=history).select(marked) for seed, name in enumerate("ab")})
    for roles, samples in ((["review"], 0), (["review", "export"], 6)):
        token = hosted.api.issue_token(roles[-1], roles)
        page = visit(f"{server.url}/review/#token={token}&project={hosted.path.name}")
        page.get_by_role("link", name="Queue", exact=True).click()
        expect(page.get_by_role("img", name="Dendrogram of 6 clusters")).to_be_visible()
        expect(page.locator(".terms .chip.accepted", has_text="pain")).to_have_count(2)
        expect(page.locator(".evidence")).to_contain_text("Content")
        expect(page.locator(".texts blockquote", has_text="-year-old")).to_have_count(samples)
        expect(page.locator(".texts img")).to_have_count(0)
