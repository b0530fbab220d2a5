import threading
import time
import warnings

import numpy as np
import pytest
from distributed import Client, get_worker

from electorate.cluster.embedded import embedded_cluster
from electorate.cluster.errors import InputError, UnreachableError
from electorate.cluster.tasks import Tasks
from tests.servers import wait_until

# The workers of these tests are threads, so tasks reach this module's state.
RELEASE = threading.Event()
SEEN = []


@pytest.fixture(autouse=True)
def _fresh_state():
    RELEASE.clear()
    SEEN.clear()
    yield
    RELEASE.set()


@pytest.fixture(params=["in place", "embedded", "tcp"])
def tasks(request):
    if request.param == "embedded":
        with embedded_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
            yield Tasks(client)
    else:
        yield Tasks(request.getfixturevalue("client") if request.param == "tcp" else None)


def hold(item, free):
    SEEN.append(item)
    if item not in free:
        assert RELEASE.wait(60)
    return item


def look(item, values):
    SEEN.append(values)
    return values[item]


def fail_first(item):
    if item == 0:
        raise InputError("row 3 is bad")
    return hold(item, ())


def scheduler_tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


def test_outcomes_keep_the_items_order(tasks):
    assert tasks.map(pow, range(23), 5, 2) == [item**2 for item in range(23)]
    assert (tasks.submitted, tasks.finished) == (5, 5)
    assert tasks.map(pow, [], 1, 2) == []


def test_values_that_look_like_dask_graphs_arrive_unchanged(tasks):
    value = [(len, "abc"), {"key": (sum, [1, 2])}, ()]
    assert tasks.map(lambda *given: given, [value], 1, value, tasks.share(value)) == [(value,) * 3]


def test_shared_values_work_as_keywords(tasks):
    assert tasks.run(sorted, tasks.share([1, 3, 2]), reverse=tasks.share(True)) == [3, 2, 1]
    assert tasks.run(dict, function=1, items=2) == {"function": 1, "items": 2}


@pytest.mark.parametrize("error", [InputError("row 3 is bad"), FileNotFoundError("a task's own")])
def test_a_tasks_error_is_raised_as_itself(tasks, error):
    def fail(_):
        raise error

    with pytest.raises(type(error), match=str(error)):
        tasks.map(fail, range(3))


@pytest.mark.parametrize("shared", [True, False])
def test_a_large_value_is_held_once_by_each_worker_without_a_warning(client, shared):
    tasks = Tasks(client)
    values = np.arange(2_000_000.0)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Sending large graph")
        assert tasks.map(look, range(20), 1, tasks.share(values) if shared else values) == list(range(20))
    assert 1 <= len({id(values) for values in SEEN}) <= 2


def test_arrays_stay_aligned_and_writable_on_their_way(client):
    """Numba would compile a kernel anew for other arrays, and NumPy would sum them in another order."""

    def flags(_, arrays):
        time.sleep(0.05)
        return get_worker().name, all(array.flags.behaved for array in arrays), arrays

    tasks = Tasks(client)
    for size in (5, 50, 50_000):
        value = [np.ones(size), np.ones(3, np.int8), np.ones(size)]
        names, behaved, returned = zip(*tasks.map(flags, range(3), 1, tasks.share(value)), strict=True)
        assert len(set(names)) == 2
        assert all(behaved)
        assert all(array.flags.behaved for some in returned for array in some)


def test_a_few_tasks_spread_beyond_the_worker_that_holds_their_shared_value(client):
    def where(_, value):
        time.sleep(0.05)
        return get_worker().name

    tasks = Tasks(client)
    assert len(set(tasks.map(where, range(3), 1, tasks.share(1)))) == 2


def test_tasks_start_in_the_items_order():
    with embedded_cluster(1) as cluster, Client(cluster, set_as_default=False) as client:
        Tasks(client).map(hold, range(12), 1, range(12))
    assert list(range(12)) == SEEN


def test_finished_counts_while_nobody_waits(client):
    tasks = Tasks(client)
    wait = tasks.start(hold, range(3), 1, (0, 1))
    wait_until(lambda: tasks.finished >= 1, "a finished task")
    assert tasks.finished < tasks.submitted == 3
    RELEASE.set()
    assert wait() == wait() == [0, 1, 2]
    assert tasks.finished == 3


def test_a_failed_task_cancels_its_siblings(client):
    with pytest.raises(InputError) as kept_with_its_traceback:
        Tasks(client).map(fail_first, range(50))
    wait_until(lambda: scheduler_tasks(client) == 0, "the scheduler to forget the tasks")
    assert len(SEEN) < 10
    assert kept_with_its_traceback.value.args == ("row 3 is bad",)


def test_tasks_that_nobody_can_wait_for_are_cancelled(client):
    tasks = Tasks(client)
    wait = tasks.start(hold, range(50), 1, ())
    wait_until(lambda: SEEN, "a running task")
    del wait
    wait_until(lambda: scheduler_tasks(client) == 0, "the scheduler to forget the tasks")


def test_a_closed_client_is_an_error_not_a_hang(client):
    with Client(client.scheduler.address, set_as_default=False) as own:
        wait = Tasks(own).start(hold, range(2), 1, ())
    with pytest.raises(UnreachableError, match="Lost the connection"):
        wait()
    with pytest.raises(UnreachableError, match="Lost the connection"):
        Tasks(own).run(int)


def test_an_error_of_ours_leaves_no_traceback_in_the_workers_log(client, caplog):
    with pytest.raises(InputError):
        Tasks(client).run(fail_first, 0)
    assert "Compute Failed" not in caplog.text
    with pytest.raises(ZeroDivisionError):
        Tasks(client).run(divmod, 1, 0)
    assert "Compute Failed" in caplog.text
