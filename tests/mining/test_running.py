"""Limits, threads and interruption."""

import _thread
import contextvars
import multiprocessing
import re
import signal
import threading
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from coursemine.errors import LimitError
from coursemine.mining import Transactions, itemsets, limits, rules
from coursemine.mining.engine import bitset_search, pieces
from coursemine.mining.engine.counting import SetCounter
from tests.mining import brute_force
from tests.mining.brute_force import rows_of
from tests.mining.test_against_brute_force import best_first


def course(students, activities, share=0.5):
    random = np.random.default_rng(1)
    return random.random((students, activities)) < 2 * share * random.random((students, 1))


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(bitset_search, "PIECE_ROWS", 200)
    monkeypatch.setattr(bitset_search, "PIECE_WORK", 5000)


def peak_megabytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("find", [itemsets, rules])
@pytest.mark.parametrize("exclusive", [(), [[i, i + 60] for i in range(60)]])
def test_two_students_who_opened_everything(find, exclusive, monkeypatch):
    baskets = Transactions.from_lists([range(60)] * 2 + [[i] for i in range(120)])
    find(baskets, max_length=2)
    monkeypatch.setattr(pieces, "KEPT_ON_TRUST", 10_000_000)

    def refused():
        with pytest.raises(LimitError, match=r"limit of 600 MB.*max_length.*max_megabytes"):
            find(baskets, min_count=2, exclusive=exclusive, max_megabytes=600)

    with ThreadPoolExecutor(2) as threads:
        monkeypatch.setattr(pieces, "ThreadPoolExecutor", lambda *_: threads)
        assert peak_megabytes(refused)[1] < 400


def test_a_refusal_holds_little_even_if_each_batch_of_consequents_fits(monkeypatch):
    baskets = Transactions.from_lists([range(60)] * 2)
    rules(baskets, max_length=2, min_improvement=0)
    monkeypatch.setattr(pieces, "KEPT_ON_TRUST", 1_000_000)

    def refused():
        with pytest.raises(LimitError, match="limit of 170 MB"):
            rules(baskets, max_consequent=None, min_improvement=0, max_megabytes=170)

    assert peak_megabytes(refused)[1] < 100


def test_the_best_rules_of_those_students_are_found():
    baskets = Transactions.from_lists([range(60)] * 2 + [[]] * 44)
    found = rules(baskets, min_count=2, top=3, max_consequent=None)
    assert [row[:2] for row in rows_of(found)] == [((0,), (1,)), ((0,), (2,)), ((0,), (3,))]


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("options", [{"top": 10}, {"max_length": 3, "max_consequent": 2}])
def test_order_of_rows_and_columns_and_threads_do_not_matter(options):
    held, names = course(30, 9), np.array(list("abcdefghi"))
    baskets = Transactions.from_array(held, names)
    found = rules(baskets, **options)
    if "top" in options:
        assert rows_of(found) == best_first(brute_force.rules(baskets.to_lists()), "cosine")[:10]
    for threads in (1, 5):
        random = np.random.default_rng(threads)
        columns = random.permutation(9)
        shuffled = Transactions.from_array(random.permutation(held)[:, columns], names[columns])
        with ThreadPoolExecutor(threads) as executor:
            assert rules(shuffled, executor=executor, **options).equals(found)


def test_pruning_300_000_rules_needs_no_table_of_pairs():
    baskets = Transactions.from_array(course(400, 86))
    every = rows_of(rules(baskets, max_length=3))
    assert len(every) > 300_000
    rules(baskets, max_length=2, min_improvement=0)
    pruned, megabytes = peak_megabytes(lambda: rules(baskets, max_length=3, min_improvement=0))
    confidence = {(left, right): xy / x for left, right, _, x, _, xy in every}
    assert {row[:2] for row in rows_of(pruned)} == {
        (left, right)
        for (left, right), own in confidence.items()
        if len(left) == 1 or all(own > confidence[(item,), right] for item in left)
    }
    assert megabytes < 200


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("options", [{}, {"top": 20, "min_improvement": 0}])
def test_the_work_limit_falls_at_the_same_step_with_any_threads(options, monkeypatch):
    baskets, spent = Transactions.from_array(course(100, 12)), []
    spend = pieces.Budget.spend

    def recorded(budget, work):
        if threading.current_thread() is threading.main_thread():  # The others keep a copy.
            spent.append(work)
        spend(budget, work)

    with monkeypatch.context() as patch:
        patch.setattr(pieces.Budget, "spend", recorded)
        whole = rules(baskets, max_length=4, **options)
    for threads in (1, 7):
        with ThreadPoolExecutor(threads) as executor:
            asked = {"max_length": 4, "executor": executor, **options}
            assert rules(baskets, max_work=sum(spent), **asked).equals(whole)
            with pytest.raises(LimitError, match=r"steps of work.*max_length.*max_work"):
                rules(baskets, max_work=sum(spent) - 1, **asked)


def test_threads_that_prune_long_rules_share_the_limit(monkeypatch):
    baskets, done = Transactions.from_array(course(3000, 200, 0.9)), []
    count = SetCounter.count

    def recorded(counter, sets):
        counts, work = count(counter, sets)
        done.append(work)
        return counts, work

    monkeypatch.setattr(SetCounter, "count", recorded)
    with ThreadPoolExecutor(8) as threads, pytest.raises(LimitError, match="steps of work"):
        rules(baskets, min_improvement=0, max_work=3e8, executor=threads)
    assert sum(done) < 6e8


def test_p_values_count_as_work():
    baskets = Transactions.from_array(course(400, 30))
    assert rules(baskets, max_length=3, max_work=2e6).height > 10_000
    with pytest.raises(LimitError, match="steps of work"):
        rules(baskets, max_length=3, max_work=2e6, correction="holm")


def test_the_best_rules_of_any_length_need_not_try_every_set_of_common_items():
    random = np.random.default_rng(2)
    common, rare = random.random((3000, 30)) < 0.995, random.random((3000, 10)) < 0.01
    baskets = Transactions.from_array(np.hstack([common, rare]))
    found = rules(baskets, top=50, max_work=1e7)
    assert found.equals(rules(baskets, top=50, max_length=4))


def test_a_checkpoint_can_end_a_search():
    def stop():
        raise TimeoutError

    context = contextvars.copy_context()
    context.run(limits.checkpoint.set, stop)
    with pytest.raises(TimeoutError):
        context.run(itemsets, Transactions.from_array(course(30, 9)))


def test_searches_from_several_threads_at_once():
    baskets = Transactions.from_array(course(300, 25))

    def find(min_count):
        return rules(baskets, min_count=min_count, max_length=3, min_improvement=0)

    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(find, range(50, 58)))
    assert all(found.equals(find(50 + i)) for i, found in enumerate(together))


def test_other_processes_give_the_same_result():
    baskets = Transactions.from_array(course(60, 8), list("abcdefgh"))
    options = {"top": 30, "min_improvement": 0, "max_consequent": 2}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        assert rules(baskets, executor=processes, **options).equals(rules(baskets, **options))
        assert itemsets(baskets, executor=processes).equals(itemsets(baskets))


def test_ctrl_c_ends_an_endless_search_and_its_threads(request):
    # A run in the background starts with Ctrl-C ignored, and the search would never end.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    baskets = Transactions.from_array(np.random.default_rng(0).random((60, 80)) < 0.9)
    itemsets(baskets, max_length=1)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        itemsets(baskets, kind="maximal", max_work=float("inf"))
    for thread in threading.enumerate():
        if thread.name.startswith("coursemine"):
            thread.join(20)
            assert not thread.is_alive()


@pytest.mark.parametrize("max_work", [1e7, 3e7, 1e8])
def test_the_best_rules_that_would_take_too_long_are_those_up_to_a_stated_length(max_work, caplog):
    baskets = Transactions.from_array(course(2000, 60, 0.5))
    found = rules(baskets, top=20, by="lift", min_count=40, max_work=max_work)
    length = int(re.search(r"of up to (\d+) items, as with max_length=\1", caplog.text)[1])
    assert found.equals(rules(baskets, top=20, by="lift", min_count=40, max_length=length))
    with pytest.raises(LimitError):
        rules(baskets, top=20, by="lift", min_count=40, max_work=max_work, explain=False)
