from concurrent.futures import ThreadPoolExecutor

import pytest

import coursemine as cm


class Counting(ThreadPoolExecutor):
    """Works in this process, and remembers which courses it was given."""

    def __init__(self):
        super().__init__(1)
        self.given = []

    def submit(self, work, task):
        self.given.append(task.course_id)
        return super().submit(work, task)


@pytest.fixture
def warehouse():
    return cm.Warehouse()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def batch(out):
    """Runs in this process. Afterwards `batch.analysed` holds the ids that were worked on."""

    def analyse(**settings):
        with Counting() as executor:
            result = cm.analyse_all(out, executor=executor, **{"reports": False} | settings)
        analyse.analysed = sorted(executor.given)
        return result

    return analyse
