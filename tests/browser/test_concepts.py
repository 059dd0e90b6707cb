import polars as pl
import pytest
from playwright.sync_api import expect

from browsers import open_concept
from servers import verdict

pytestmark = pytest.mark.browser


def members(project, concept):
    return project.concepts().filter(concept=concept)["variable"].to_list()


def confirm(page, button, heading):
    page.locator("dialog").get_by_role("button", name=button).click()
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.locator("main .spread").first).to_contain_text(heading)


def test_search_by_meaning_then_rename_split_add_and_merge(review, unreviewed):
    page = review("Concepts")
    page.keyboard.type("/tobacco use")
    expect(page.locator("#concept-0")).to_contain_text("SMOKE")

    open_concept(page, "SBP")
    page.keyboard.type("rsex\n")
    expect(page.locator("dialog")).to_contain_text("Another column is named sex")
    page.get_by_label("Name", exact=True).fill("systolic")
    confirm(page, "Rename", "systolic Systolic")
    assert "systolic" in unreviewed.table().columns

    page.keyboard.press("x")
    page.locator("dialog").get_by_label("BPSYS").check()
    confirm(page, "Split off", "2 variables")
    assert members(unreviewed, "systolic") == ["SBP", "sbp"]
    page.keyboard.press("z")
    expect(page.locator("main .lead")).to_contain_text("3 variables")

    open_concept(page, "DBP")
    page.keyboard.type("vsbp")
    page.locator("dialog").get_by_label("now in systolic").check()
    confirm(page, "Add", "3 variables")
    assert (members(unreviewed, "DBP"), members(unreviewed, "systolic")) == (["DBP", "BPDIA", "sbp"], ["SBP", "BPSYS"])

    page.keyboard.type("msystolic")
    page.locator("dialog").get_by_label("systolic").first.check()
    page.locator("dialog").get_by_role("button", name="Merge").click()
    expect(page.locator("dialog")).to_contain_text('marked "different"')
    page.get_by_label("Search", exact=True).fill("AGEYRS")
    page.locator("dialog").get_by_label("Age in years").check()
    confirm(page, "Merge", "6 variables")


def test_a_rule_is_previewed_before_it_is_saved(review, unreviewed):
    page = review("Concepts")
    open_concept(page, "HEALTH")
    expect(page.locator(".preview .legend li")).to_have_count(5)
    for row in page.locator(".rules tr", has=page.locator("th", has_text="Poor")).all():
        row.locator("[name=harmonized_code]").fill("4")
    expect(page.locator(".preview .legend li")).to_have_count(4)
    page.locator("[name=harmonized_label]").first.fill("Splendid")
    expect(page.locator(".preview .legend li")).to_have_text(["1 Splendid", "2 Very good", "3 Good", "4 Fair"])
    assert unreviewed.decisions().is_empty()
    before = unreviewed.table()["HEALTH"]
    page.get_by_role("button", name="Save rules").click()
    expect(page.locator("#toast")).to_contain_text("Rules saved")
    assert unreviewed.table()["HEALTH"].to_list() == before.clip(upper_bound=4).to_list() != before.to_list()

    open_concept(page, "WT")
    page.locator("[name=factor]").first.fill("0,45")
    expect(page.locator(".savebar")).to_contain_text("must be numbers with a decimal point")
    page.locator("[name=factor]").first.fill("1")
    expect(page.locator(".preview")).to_contain_text("quartiles go from")


def test_approving_a_concept_and_keeping_unlabelled_codes_stacks_it(review, unreviewed):
    unreviewed.link({"unlabelled": pl.DataFrame({"HEALTH": [1, 2, 3, 4, 5] * 20})})
    pair = verdict("synthetic_1995:HEALTH", "unlabelled:HEALTH", "same")
    assert unreviewed.decide(pl.DataFrame([pair])).needing_rules == 1
    page = review("Concepts")
    page.get_by_label("Show").select_option("unruled")
    page.locator("#concept-0").click()
    page.get_by_role("button", name="Keep the open codes").click()
    page.keyboard.press("a")
    expect(page.locator("#toast")).to_contain_text("Save or discard")
    page.get_by_role("button", name="Save rules").click()
    expect(page.locator(".timeline .chip.unruled")).to_have_count(0)
    page.get_by_role("button", name="Approve all").click()
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Approved all")
    assert unreviewed.table(reviewed_only=True).filter(source="unlabelled")["HEALTH"].to_list() == [1, 2, 3, 4, 5] * 20


def test_a_target_heads_the_grid_even_where_nothing_matches(review, unreviewed):
    wanted = pl.DataFrame({"source": "wanted", "variable": ["shoe_size"], "label": ["Shoe size"]})
    unreviewed.link(codebooks=wanted)
    (unreviewed.path / "plait.yaml").write_text("target: wanted")
    first = review("Concepts").locator("#concept-0")
    expect(first).to_contain_text("shoe_size")
    expect(first.locator(".cell.none")).to_have_count(3)
