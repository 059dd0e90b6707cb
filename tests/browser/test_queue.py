import pytest
from playwright.sync_api import expect

from browsers import on_screen

pytestmark = pytest.mark.browser


def saved(page):
    expect(page.locator("#saving")).to_have_text("All saved")


def log(project, *columns):
    return project.decisions().select("verdict", *columns).rows()


def test_each_key_with_a_comment_skip_and_undo(review, unreviewed):
    page = review("Queue")
    first = on_screen(page)
    page.keyboard.press("k")
    assert on_screen(page) != first
    page.keyboard.press("u")
    assert on_screen(page) == first
    page.keyboard.type("cbased on a diagnosis\n")  # these letters must not decide
    for key in "bunudus":
        page.keyboard.press(key)
    saved(page)
    verdicts = ["broader", "undo", "narrower", "undo", "different", "undo", "same"]
    assert log(unreviewed, "variable_a") == [(verdict, first[1]) for verdict in verdicts]
    assert log(unreviewed, "comment")[-1] == ("same", "based on a diagnosis")
    page.keyboard.press("5")
    expect(page.locator(".history tbody tr")).to_have_count(7)
    page.get_by_role("button", name="Undo decision 7").click()
    expect(page.locator(".history tbody tr")).to_have_count(8)
    assert first in unreviewed.queue()[:, :4].rows()


def test_a_key_held_down_decides_once(review, unreviewed):
    page = review("Queue")
    for _ in range(3):
        page.keyboard.down("s")
    saved(page)
    assert log(unreviewed) == [("same",)]


def test_bulk_accept_leaves_out_doubtful_codings_and_is_undone_at_once(review, unreviewed):
    queue = unreviewed.queue()
    plain = queue.filter(caution="").filter(probability=queue.filter(caution="")["probability"].clip(0.5))
    assert 0 < len(plain) < len(queue)
    page = review("Queue")
    page.keyboard.press("a")
    page.get_by_label("At least this likely").fill("50")
    page.get_by_role("button", name=f"Accept {len(plain)} candidate").click()
    expect(page.locator("#toast")).to_contain_text("Accepted")
    assert sorted(log(unreviewed, "variable_b")) == sorted(("same", name) for name in plain["variable_b"])
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.press("u")
    saved(page)
    assert len(unreviewed.queue()) == len(queue)


def test_a_second_reviewer_sees_the_conflict_and_overwrites_nothing(review, unreviewed):
    first, second = review("Queue"), review("Queue", "second")
    first.keyboard.press("s")
    saved(first)
    second.keyboard.press("d")
    expect(second.locator("#alerts")).to_contain_text("Conflict on")
    expect(second.locator("#alerts")).to_contain_text("first at")
    assert log(unreviewed, "reviewer") == [("same", "first")]


def test_lost_replies_and_a_reload_neither_lose_nor_double_a_decision(review, unreviewed):
    page = review("Queue")

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.route("**/decisions", lose_the_reply)
    pairs = []
    for key in "ds":
        pairs.append(on_screen(page)[1])
        page.keyboard.press(key)
    page.keyboard.press("u")
    expect(page.locator("#saving")).to_contain_text("3 decisions not saved")
    assert log(unreviewed) == [("different",)]
    page.reload()
    expect(page.locator("#saving")).to_contain_text("3 decisions not saved")
    page.unroute_all(behavior="wait")
    saved(page)
    assert log(unreviewed, "variable_a") == [("different", pairs[0]), ("same", pairs[1]), ("undo", pairs[1])]
    expect(page.locator("#alerts")).to_be_empty()
