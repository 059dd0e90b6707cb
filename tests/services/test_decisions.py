from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from plait.domain.errors import ConflictError, InputError
from plait.wire.messages import Decided, Listing, Verdicts
from servers import remote, verdict


def test_a_resent_request_gets_its_first_answer(hosted):
    pair = "synthetic_1995:WT", "synthetic_2005:SEX"
    first = hosted.api.decide(Verdicts([verdict(*pair, "different")], request_id="r1"))
    hosted.api.decide(Verdicts([verdict(*pair, "undo")]))
    assert hosted.api.decide(Verdicts([verdict(*pair, "different")], request_id="r1")) == first
    with pytest.raises(ConflictError, match="other content"):
        hosted.api.decide(Verdicts([verdict(*pair, "same")], request_id="r1"))
    assert hosted.decisions()["verdict"].to_list()[first.revision - 1 :] == ["different", "undo"]


def test_of_two_reviewers_at_one_revision_the_second_sees_the_first(server, hosted):
    other = remote(server.grpc_url, hosted.path.name)
    seen, pair = (
        hosted.api.page(Listing(hosted.path.name, "queue")).revision,
        ("synthetic_1995:SBP", "synthetic_2005:Q7"),
    )
    hosted.api.decide(Verdicts([verdict(*pair, "different")], reviewer="ada", revision=seen))
    with pytest.raises(ConflictError, match=r"ada at .* decided `different`"):
        other.api.decide(Verdicts([verdict(*pair[::-1], "same")], revision=seen))
    elsewhere = Verdicts([verdict("synthetic_1995:DBP", "synthetic_2005:Q7", "different")], revision=seen)
    assert other.api.decide(elsewhere) == Decided(1, seen + 2)


def test_two_approvals_cannot_together_join_what_is_different(hosted):
    a, b, c = "synthetic_1995:HEALTH", "synthetic_2005:HEALTH", "synthetic_2015:genhlth"
    hosted.api.decide(Verdicts([verdict(a, c, "different")]))
    with ThreadPoolExecutor(2) as pool:
        sent = [pool.submit(hosted.api.decide, Verdicts([verdict(end, b, "same")])) for end in (a, c)]
    assert sorted(isinstance(each.exception(), InputError) for each in sent) == [False, True]


def test_reviewers_at_once_each_get_their_own_answer(hosted):
    pairs = list(
        product(["synthetic_2005:BPDIA", "synthetic_2005:Q9", "synthetic_2005:ID"], ["age", "sbp", "gender", "x"])
    )
    before = len(hosted.decisions())

    def send(number):
        row = verdict(pairs[number][0], f"synthetic_2015:{pairs[number][1]}", "different")
        return hosted.api.decide(Verdicts([row], reviewer=f"r{number}", request_id=f"many{number}"))

    with ThreadPoolExecutor(len(pairs)) as pool:
        sent = [pool.submit(send, number) for number in range(len(pairs))]
    log = hosted.decisions()
    assert len(log) == before + 9
    for number, (each, (_, name)) in enumerate(zip(sent, pairs, strict=True)):
        if name == "x":
            assert "line 2: synthetic_2015 has no variable 'x'" in str(each.exception())
        else:
            row = log.row(each.result().revision - 1, named=True)
            assert (each.result().decided, row["reviewer"], row["variable_b"]) == (1, f"r{number}", name)
